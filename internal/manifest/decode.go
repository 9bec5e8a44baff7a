package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder fills a File from YAML's nodes. The library's own decoding would guess at
// the types of scalars, and forget their lines.
type decoder struct {
	*Document
	getenv func(string) string

	values, bytes, depth int
	exhausted            error
}

func (d *decoder) fail(n *yaml.Node, path, format string, args ...any) {
	d.Mistakes = append(d.Mistakes, Mistake{path, fmt.Sprintf(format, args...), n.Line})
}

// spend counts a value against the file's limits, and reports whether to go on.
func (d *decoder) spend(n *yaml.Node, bytes int) bool {
	d.values, d.bytes = d.values+1, d.bytes+bytes
	if d.exhausted == nil && (d.values > MaxValues || d.bytes > MaxBytes || d.depth > maxDepth) {
		d.exhausted = fmt.Errorf("line %d: with its aliases and variables expanded, the file passes %d keys and values, %d MiB or %d levels",
			n.Line, MaxValues, MaxBytes>>20, maxDepth)
	}
	return d.exhausted == nil
}

// visit calls read with the node that n stands for, if the limits allow.
func (d *decoder) visit(n *yaml.Node, path string, read func(*yaml.Node)) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.depth++
	switch {
	case !d.spend(n, len(n.Value)):
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		d.fail(n, path, "put quotes around a value that starts with !")
	default:
		read(n)
	}
	d.depth--
}

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

func (d *decoder) decode(n *yaml.Node, into reflect.Value, path string) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	d.visit(n, path, func(n *yaml.Node) {
		switch {
		case into.Type() == reflect.TypeFor[JSON]():
			into.SetString(d.document(n, path))
		case into.Kind() == reflect.String:
			into.SetString(d.text(n, path))
		case isNull(n):
		case into.Kind() == reflect.Slice:
			d.list(n, into, path)
		case into.Type() == reflect.TypeFor[Endpoint]() && n.Kind == yaml.ScalarNode:
			into.Set(reflect.ValueOf(Endpoint{URL: d.text(n, Join(path, "url"))}))
		case into.Kind() == reflect.Map:
			d.table(n, into, path)
		default:
			d.object(n, into, path)
		}
	})
}

func (d *decoder) list(n *yaml.Node, into reflect.Value, path string) {
	items := n.Content
	if n.Kind == yaml.ScalarNode && into.Type().Elem().Kind() == reflect.String {
		items = []*yaml.Node{n}
	} else if n.Kind != yaml.SequenceNode {
		d.fail(n, path, "a list is expected here, with a dash before each item")
		return
	}
	if d.values+len(items) > MaxValues {
		items = items[:MaxValues-d.values+1] // enough to be refused
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		at := Join(path, strconv.Itoa(i))
		d.lines[at] = item.Line
		d.decode(item, into.Index(i), at)
	}
}

func (d *decoder) table(n *yaml.Node, into reflect.Value, path string) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, p := range d.pairs(n, path, strings.ToLower) {
		at, value := Join(path, strings.ToLower(p.key.Value)), reflect.New(into.Type().Elem()).Elem()
		d.lines[at] = p.key.Line
		d.decode(p.value, value, at)
		into.SetMapIndex(reflect.ValueOf(p.key.Value), value)
	}
}

var separators = strings.NewReplacer("_", "", "-", "")

// foldKey makes retryDelay, retry_delay and Retry-Delay one key.
func foldKey(key string) string {
	return strings.ToLower(separators.Replace(key))
}

func (d *decoder) object(n *yaml.Node, into reflect.Value, path string) {
	fields := fieldsOf(into)
	for _, p := range d.pairs(n, path, foldKey) {
		key := foldKey(p.key.Value)
		if i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.key, key) }); i >= 0 {
			at := Join(path, fields[i].key)
			d.lines[at] = p.key.Line
			d.decode(p.value, fields[i].value, at)
		} else if path != "" || !strings.HasPrefix(p.key.Value, "x-") { // which holds anchors
			keys := make([]string, len(fields))
			for i, f := range fields {
				keys[i] = f.key
			}
			d.fail(p.key, path, "unknown key %.40q: the keys here are %s", p.key.Value, strings.Join(keys, ", "))
		}
	}
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's own keys, and then those that it merges in and lacks.
func (d *decoder) pairs(n *yaml.Node, path string, fold func(string) string) (pairs []pair) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, path, `keys and values are expected here, as in "key: value"`)
		return nil
	}
	var merged []*yaml.Node
	lines := map[string]int{}
	for both := range slices.Chunk(n.Content, 2) {
		switch key, value := both[0], both[1]; {
		case !d.spend(key, len(key.Value)):
			return nil
		case key.Kind != yaml.ScalarNode:
			d.fail(key, path, "a key must be text")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case lines[fold(key.Value)] > 0:
			d.fail(key, path, "the key %.40q is also on line %d", key.Value, lines[fold(key.Value)])
		default:
			lines[fold(key.Value)], pairs = key.Line, append(pairs, pair{key, value})
		}
	}
	for _, other := range merged {
		d.visit(other, path, func(other *yaml.Node) {
			for _, p := range d.pairs(other, path, fold) {
				if lines[fold(p.key.Value)] == 0 {
					lines[fold(p.key.Value)], pairs = p.key.Line, append(pairs, p)
				}
			}
		})
	}
	return pairs
}

// noBreakSpace comes with text that is pasted from a web page.
const noBreakSpace = "\u00a0"

// reference matches the escape $${, a variable, or a start that is neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*\})?`)

// text returns a scalar as it was typed, with its variables expanded.
func (d *decoder) text(n *yaml.Node, path string) string {
	if n.Kind != yaml.ScalarNode {
		d.fail(n, path, "text is expected here: put quotes around a value that starts with { or [")
		return ""
	}
	text := n.Value
	if n.Style == 0 && !strings.HasSuffix(path, ".body") {
		text = strings.ReplaceAll(text, noBreakSpace, " ")
	}
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name := strings.Trim(match, "${}")
		value := strings.TrimRight(d.getenv(name), "\r\n")
		switch _, key := EntryOf(path); {
		case name == "":
			d.fail(n, path, "write a variable as ${NAME}, or $${ for a literal ${")
		case path == "name" || key == "name" || key == "id":
			d.fail(n, path, "a variable is for a secret, and cannot be part of a name")
		case strings.TrimSpace(value) == "":
			d.fail(n, path, "the environment variable %s is unset or empty", name)
		case d.spend(n, len(value)):
			d.Secrets, d.variables[name] = append(d.Secrets, path), value
			return value
		}
		return ""
	})
}

// document returns JSON that is written as text, or as YAML.
func (d *decoder) document(n *yaml.Node, path string) string {
	if n.Kind == yaml.ScalarNode {
		return n.Value
	}
	text, _ := json.Marshal(d.typed(n, path)) // of maps, lists, text and valid JSON
	return string(text)
}

// typed returns a node as JSON's types. Only what JSON itself would read as a number, a boolean or null is one.
func (d *decoder) typed(n *yaml.Node, path string) (value any) {
	d.visit(n, path, func(n *yaml.Node) {
		switch {
		case n.Kind == yaml.MappingNode:
			object := map[string]any{}
			for _, p := range d.pairs(n, path, strings.Clone) {
				object[p.key.Value] = d.typed(p.value, path)
			}
			value = object
		case n.Kind == yaml.SequenceNode:
			list := []any{}
			for _, item := range n.Content {
				list = append(list, d.typed(item, path))
			}
			value = list
		case n.Style == 0 && json.Valid([]byte(n.Value)):
			value = json.RawMessage(n.Value)
		default:
			value = n.Value
		}
	})
	return value
}
