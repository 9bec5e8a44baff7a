package manifest

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Join makes a path, such as routes.0.headers.authorization. A map's keys are in lower case there.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

// IsWithin reports whether path is outer, or leads through it.
func IsWithin(path, outer string) bool {
	return outer == "" || path == outer || strings.HasPrefix(path, outer+".")
}

// EntryOf returns the start of a path that names one declared thing, such as schedules.3, and the rest.
func EntryOf(path string) (entry, rest string) {
	section, rest, _ := strings.Cut(path, ".")
	index, rest, _ := strings.Cut(rest, ".")
	return Join(section, index), rest
}

// field is a key of a struct, with its value.
type field struct {
	key   string
	value reflect.Value
}

func fieldsOf(v reflect.Value) (fields []field) {
	for i := range v.NumField() {
		if declared := v.Type().Field(i); declared.Anonymous {
			fields = append(fields, fieldsOf(v.Field(i))...)
		} else {
			key, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
			fields = append(fields, field{key, v.Field(i)})
		}
	}
	return fields
}

// Rewrite replaces each value in what entry points to by what change returns for it.
func Rewrite(entry any, change func(path, text string) string) {
	rewrite(reflect.ValueOf(entry), "", change)
}

func rewrite(v reflect.Value, path string, change func(path, text string) string) {
	switch v.Kind() {
	case reflect.Pointer:
		rewrite(v.Elem(), path, change)
	case reflect.Struct:
		for _, f := range fieldsOf(v) {
			if !f.value.IsZero() {
				rewrite(f.value, Join(path, f.key), change)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			rewrite(v.Index(i), Join(path, strconv.Itoa(i)), change)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			changed := change(Join(path, strings.ToLower(key.String())), value.String())
			v.SetMapIndex(key, reflect.ValueOf(changed).Convert(value.Type()))
		}
	case reflect.String:
		v.SetString(change(path, v.String()))
	default: // a nil pointer's
	}
}

// Values returns the values in what entry points to, by their paths.
func Values(entry any) map[string]string {
	values := map[string]string{}
	Rewrite(entry, func(path, text string) string {
		values[path] = text
		return text
	})
	return values
}
