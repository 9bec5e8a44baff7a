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

// Scripts returns every script of the libraries by its name.
//
// Redis keeps nothing between calls, so each call runs its modules anew, which is much of
// what it costs. A module that is required on a line with no indent runs before whatever
// requires it. One that is only required on indented lines runs when one of those is reached.
func Scripts(libraries []Library) (map[string]string, error) {
	files := map[string][]string{} // by path, the text in each library that has one
	constants := map[string]int{}
	for _, library := range libraries {
		maps.Copy(constants, library.Constants)
		if err := readFiles(library.Files, files); err != nil {
			return nil, err
		}
	}

	b := bundler{files: files, constants: constants, modules: map[string]*module{}}
	scripts := map[string]string{}
	for file := range files {
		if path.Dir(file) != "lua" {
			continue
		}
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

// module is a source whose requires have been replaced by placeholders.
type module struct {
	variable, text string
	requires       []*module
	// requiresFirst are those that run before it.
	requiresFirst []*module
	isLinked      bool
}

func (m *module) placeholder() string {
	return "<" + m.variable + ">"
}

// bundler links each module once for all scripts, and keeps its first error.
type bundler struct {
	files     map[string][]string
	constants map[string]int
	modules   map[string]*module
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
	main := b.link(new(module), body)
	if b.err != nil {
		return ""
	}
	w := writer{runsFirst: map[string]bool{}, written: map[string]bool{}}
	w.noteFirst(main)
	w.WriteString(shebang + "\n")
	w.writeRequired(main)
	return w.String() + w.textOf(main)
}

// writer writes one script. Its maps are by modules' variables.
type writer struct {
	strings.Builder
	runsFirst, written map[string]bool
}

func (w *writer) noteFirst(m *module) {
	for _, required := range m.requiresFirst {
		if !w.runsFirst[required.variable] {
			w.runsFirst[required.variable] = true
			w.noteFirst(required)
		}
	}
}

// writeRequired defines the variables that m uses, unless that has been done. The variable
// of a module that does not run first is a function, which runs it once.
func (w *writer) writeRequired(m *module) {
	for _, required := range m.requires {
		if w.written[required.variable] {
			continue
		}
		w.written[required.variable] = true
		w.writeRequired(required)
		format := "local %s\ndo\nlocal value\n%[1]s = function()\nvalue = value or (function()\n%s\nend)()\nreturn value\nend\nend\n"
		if w.runsFirst[required.variable] {
			format = "local %s = (function()\n%s\nend)()\n"
		}
		fmt.Fprintf(w, format, required.variable, w.textOf(required))
	}
}

func (w *writer) textOf(m *module) string {
	var uses []string
	for _, required := range m.requires {
		use := required.variable
		if !w.runsFirst[use] {
			use += "()"
		}
		uses = append(uses, required.placeholder(), use)
	}
	return strings.NewReplacer(uses...).Replace(m.text)
}

// link fills m in from its source.
func (b *bundler) link(m *module, source string) *module {
	source = constantPattern.ReplaceAllStringFunc(source, func(use string) string {
		value, known := b.constants[strings.TrimPrefix(use, "constants.")]
		if !known {
			b.fail("no library has %s", use)
		}
		return strconv.Itoa(value)
	})
	var text strings.Builder
	for line := range strings.Lines(source) {
		before := len(m.requires)
		text.WriteString(b.linkLine(m, line))
		if !strings.HasPrefix(line, " ") {
			m.requiresFirst = append(m.requiresFirst, m.requires[before:]...)
		}
	}
	m.text, m.isLinked = text.String(), true
	return m
}

func (b *bundler) linkLine(m *module, line string) string {
	return requirePattern.ReplaceAllStringFunc(line, func(use string) string {
		match := requirePattern.FindStringSubmatch(use)
		if name := match[2]; match[1] == "" {
			return b.require(m, "module_"+name, b.only("lua/lib/"+name+".lua"))
		}
		var plugins []string
		for i, text := range b.files["lua/plugins/"+match[2]+".lua"] {
			plugins = append(plugins, b.require(m, fmt.Sprintf("plugin_%s_%d", match[2], i), text))
		}
		return "{ " + strings.Join(plugins, ", ") + " }"
	})
}

// require adds a module to those that user needs, and returns its placeholder.
func (b *bundler) require(user *module, variable, source string) string {
	if known := b.modules[variable]; known == nil {
		b.modules[variable] = &module{variable: variable}
		b.link(b.modules[variable], source)
	} else if !known.isLinked {
		b.fail("%s requires itself", variable)
	}
	user.requires = append(user.requires, b.modules[variable])
	return b.modules[variable].placeholder()
}
