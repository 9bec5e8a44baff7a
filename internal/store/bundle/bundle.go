// Package bundle joins a Lua script and the modules it requires into the single
// chunk that Redis takes. The sources stay ordinary Lua that a linter can read.
package bundle

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

var requirePattern = regexp.MustCompile(`require\("(\w+)"\)`)

// Script returns the script at file, with each require("name") bound to
// lib/name.lua beside it. Modules run once, before whatever requires them.
func Script(sources fs.FS, file string) (string, error) {
	main, err := fs.ReadFile(sources, file)
	if err != nil {
		return "", err
	}
	shebang, body, _ := strings.Cut(string(main), "\n")
	if !strings.HasPrefix(shebang, "#!lua") {
		return "", fmt.Errorf("%s must start with a #!lua line, which says how it behaves when Redis is full", file)
	}

	b := bundler{sources: sources, lib: path.Join(path.Dir(file), "lib"), finished: map[string]bool{}}
	if body, err = b.link(body); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return shebang + "\n" + b.modules.String() + body, nil
}

type bundler struct {
	sources  fs.FS
	lib      string
	finished map[string]bool // false while a module's own requirements are being linked
	modules  strings.Builder
}

// link emits the modules that source requires, and returns source bound to them.
func (b *bundler) link(source string) (string, error) {
	for _, match := range requirePattern.FindAllStringSubmatch(source, -1) {
		if err := b.emit(match[1]); err != nil {
			return "", err
		}
	}
	return requirePattern.ReplaceAllString(source, "module_$1"), nil
}

func (b *bundler) emit(name string) error {
	if finished, started := b.finished[name]; finished {
		return nil
	} else if started {
		return fmt.Errorf("module %s requires itself", name)
	}
	b.finished[name] = false

	source, err := fs.ReadFile(b.sources, path.Join(b.lib, name+".lua"))
	if err != nil {
		return err
	}
	body, err := b.link(string(source))
	if err != nil {
		return err
	}
	fmt.Fprintf(&b.modules, "local module_%s = (function()\n%s\nend)()\n", name, body)
	b.finished[name] = true
	return nil
}
