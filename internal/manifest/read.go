package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is a file as it was read.
type Document struct {
	File File
	// Secrets are the paths of the values that came from the environment.
	Secrets []string
	// Mistakes are those that show without a server. File lacks the values that they are about.
	Mistakes []Mistake

	lines     map[string]int
	variables map[string]string
}

// Read reads YAML, and expands its variables with getenv. It fails only if it cannot go on.
func Read(from io.Reader, getenv func(string) string) (*Document, error) {
	text, err := io.ReadAll(io.LimitReader(from, MaxBytes+1))
	if err != nil {
		return nil, err
	} else if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB: split it into files with names of their own", MaxBytes>>20)
	}
	root, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	d := &decoder{Document: &Document{lines: map[string]int{}, variables: map[string]string{}}, getenv: getenv}
	d.decode(root, reflect.ValueOf(&d.File).Elem(), "")
	return d.Document, d.exhausted
}

func onlyDocument(text []byte) (root *yaml.Node, _ error) {
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here, and a file may have only one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

var (
	bareCron      = regexp.MustCompile(`(?m)^[^#\n]*cron: +[*@]`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	misplaced     = regexp.MustCompile(`did not find expected (key|'-' indicator)`)
)

// syntaxError adds the line and the remedy for the mistakes that YAML's own words leave obscure.
func syntaxError(err error, text []byte) error {
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:max(offset, 0)], []byte("\n")) }
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	if at := bareCron.FindIndex(text); at != nil && (strings.Contains(reason, "alphabetic") || strings.Contains(reason, "any token")) {
		return fmt.Errorf("line %d: put quotes around a cron expression that starts with * or @", lineAt(at[0]))
	}
	if name := unknownAnchor.FindStringSubmatch(reason); name != nil && !strings.HasPrefix(reason, "line ") {
		return fmt.Errorf("line %d: %s", lineAt(bytes.Index(text, []byte("*"+name[1]))), reason)
	}
	if at := bytes.Index(text, []byte(":"+noBreakSpace)); at >= 0 {
		return fmt.Errorf("%s; line %d has a no-break space after its colon", reason, lineAt(at))
	}
	if mistake := misplaced.FindString(reason); mistake != "" {
		return fmt.Errorf("line %d: %s: check how this line is indented", lineThatFails(text, err), mistake)
	}
	if strings.Contains(reason, "any token") {
		reason += ": indent with spaces, and put quotes around a value that starts with a symbol"
	}
	return errors.New(reason)
}

// lineThatFails finds the first line that brings on an error, for which YAML names only the start of the enclosing block.
func lineThatFails(text []byte, want error) int {
	lines := bytes.SplitAfter(text, []byte("\n"))
	return 1 + sort.Search(len(lines), func(last int) bool {
		err := yaml.Unmarshal(bytes.Join(lines[:last+1], nil), new(yaml.Node))
		return err != nil && err.Error() == want.Error()
	})
}

// With returns the document's mistakes and those that a server found, in the order of their lines.
func (d *Document) With(found []Mistake) []Mistake {
	all, faulty := slices.Clone(d.Mistakes), map[string]bool{}
	for _, m := range d.Mistakes {
		entry, _ := EntryOf(m.Path)
		faulty[entry] = true
	}
	for _, m := range found {
		// The server was sent only part of a faulty entry, and would miss the rest.
		if entry, _ := EntryOf(m.Path); !faulty[entry] {
			all = append(all, Mistake{m.Path, d.Conceal(m.Reason), d.lineOf(m.Path)})
		}
	}
	slices.SortStableFunc(all, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	return all
}

// lineOf is the line of a path or, if the file lacks that, of what should hold it.
func (d *Document) lineOf(path string) int {
	for path != "" && d.lines[path] == 0 {
		path = path[:max(strings.LastIndex(path, "."), 0)]
	}
	return d.lines[path]
}

// Conceal puts each variable's name where text has its value.
func (d *Document) Conceal(text string) string {
	const shortestSecret = 4 // a shorter value would match by chance
	var pairs []string
	for name, value := range d.variables {
		if len(value) >= shortestSecret {
			pairs = append(pairs, value, "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Describe words a mistake in the file with a name, as editors and CI logs link to it.
func (m Mistake) Describe(file string) string {
	if m.Line > 0 {
		file += ":" + strconv.Itoa(m.Line)
	}
	if _, key := EntryOf(m.Path); key != "" {
		return fmt.Sprintf("%s: %s: %s", file, key, m.Reason)
	}
	return file + ": " + m.Reason
}
