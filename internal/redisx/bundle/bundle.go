// Package bundle joins a Lua script and the modules it requires into the single
// chunk that Redis takes. The sources stay ordinary Lua that a linter can read.
package bundle

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Library is one package's Lua. Names are shared by all libraries.
//
//	lua/<name>.lua           a script
//	lua/lib/<name>.lua       a module, which require("<name>") returns
//	lua/plugins/<point>.lua  a module in the list that require("plugins.<point>") returns
type Library struct {
	Files fs.FS
	// Constants take the place of constants.<NAME>, so that a limit is written once.
	Constants map[string]int
}

var (
	requirePattern  = regexp.MustCompile(`require\("(plugins\.)?(\w+)"\)`)
	constantPattern = regexp.MustCompile(`\bconstants\.(\w+)`)
)

// Scripts returns every script of the libraries by its name. Modules run once,
// before whatever requires them.
func Scripts(libraries []Library) (map[string]string, error) {
	files := map[string][]string{} // by path, the text in each library that has one
	constants := map[string]int{}
	for _, library := range libraries {
		maps.Copy(constants, library.Constants)
		if err := readFiles(library.Files, files); err != nil {
			return nil, err
		}
	}

	scripts := map[string]string{}
	for file := range files {
		if path.Dir(file) != "lua" {
			continue
		}
		b := bundler{files: files, constants: constants, finished: map[string]bool{}}
		if scripts[strings.TrimSuffix(path.Base(file), ".lua")] = b.script(file); b.err != nil {
			return nil, fmt.Errorf("%s: %w", file, b.err)
		}
	}
	return scripts, nil
}

func readFiles(from fs.FS, into map[string][]string) error {
	return fs.WalkDir(from, "lua", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(from, file)
		into[file] = append(into[file], string(text))
		return err
	})
}

// bundler makes one script, and keeps its first error.
type bundler struct {
	files     map[string][]string
	constants map[string]int
	finished  map[string]bool // false while a module's own requirements are being linked
	modules   strings.Builder
	err       error
}

func (b *bundler) fail(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

func (b *bundler) only(file string) string {
	if texts := b.files[file]; len(texts) != 1 {
		b.fail("%d libraries have %s", len(texts), file)
		return ""
	}
	return b.files[file][0]
}

func (b *bundler) script(file string) string {
	shebang, body, _ := strings.Cut(b.only(file), "\n")
	if !strings.HasPrefix(shebang, "#!lua") {
		b.fail("it must start with a #!lua line, which says how it behaves when Redis is full")
	}
	body = b.link(body)
	return shebang + "\n" + b.modules.String() + body
}

// link emits the modules that source requires, and returns source bound to them.
func (b *bundler) link(source string) string {
	source = constantPattern.ReplaceAllStringFunc(source, func(use string) string {
		value, known := b.constants[strings.TrimPrefix(use, "constants.")]
		if !known {
			b.fail("no library has %s", use)
		}
		return strconv.Itoa(value)
	})
	return requirePattern.ReplaceAllStringFunc(source, func(use string) string {
		match := requirePattern.FindStringSubmatch(use)
		if name := match[2]; match[1] == "" {
			return b.emit("module_"+name, b.only("lua/lib/"+name+".lua"))
		}
		var plugins []string
		for i, text := range b.files["lua/plugins/"+match[2]+".lua"] {
			plugins = append(plugins, b.emit(fmt.Sprintf("plugin_%s_%d", match[2], i), text))
		}
		return "{ " + strings.Join(plugins, ", ") + " }"
	})
}

// emit defines a variable as a module's value, unless that has been done, and returns its name.
func (b *bundler) emit(variable, source string) string {
	if finished, started := b.finished[variable]; !started {
		b.finished[variable] = false
		body := b.link(source)
		fmt.Fprintf(&b.modules, "local %s = (function()\n%s\nend)()\n", variable, body)
		b.finished[variable] = true
	} else if !finished {
		b.fail("%s requires itself", variable)
	}
	return variable
}
