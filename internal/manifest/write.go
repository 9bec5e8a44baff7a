package manifest

import (
	"cmp"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Write writes a file as YAML that Read turns back into the same file.
func Write(to io.Writer, file *File) error {
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(nodeOf(reflect.ValueOf(file))), encoder.Close())
}

func nodeOf(v reflect.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	switch v = reflect.Indirect(v); {
	case v.Type() == reflect.TypeFor[JSON]():
		return scalar(v.String())
	case v.Kind() == reflect.String:
		return scalar(strings.ReplaceAll(v.String(), "${", "$${"))
	case v.Kind() == reflect.Slice:
		n.Kind = yaml.SequenceNode
		for i := range v.Len() {
			n.Content = append(n.Content, nodeOf(v.Index(i)))
		}
	case v.Kind() == reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			n.Content = append(n.Content, scalar(key.String()), nodeOf(v.MapIndex(key)))
		}
	default:
		for _, f := range fieldsOf(v) {
			if value := nodeOf(f.value); value.Value != "" || len(value.Content) > 0 {
				n.Content = append(n.Content, scalar(f.key), value)
			}
		}
	}
	return n
}

// plainText is what every style of scalar keeps as it is.
var plainText = regexp.MustCompile(`^[!-~][ -~\n]*$`)

func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if !plainText.MatchString(text) || isNull(n) || text == "<<" {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
