package svix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/duepost/duepost/api/route"
)

// maxPortalBody is well above the largest endpoint, which is the most that a customer sends.
const maxPortalBody = 256 << 10

// olderNames are what 1.x SDKs call some fields.
var olderNames = map[string]string{"eventTypes": "filterTypes", "throttleRate": "rateLimit"}

// object is a JSON object whose values have yet to be read.
type object map[string]json.RawMessage

// readBody takes no body for an empty object.
func (c *call) readBody() (body object, err error) {
	if c.request.Request.ContentLength == 0 {
		return nil, nil
	}
	var text []byte
	if c.caller.Grant != nil {
		text, err = c.request.BodyUpTo(maxPortalBody)
	} else {
		text, err = c.request.Body()
	}
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	if err := route.DecodeJSON(text, &body); err != nil {
		return nil, newMistake(err.Error(), "body")
	}
	return body, nil
}

// field is a name that an object may have, and where its value goes.
type field struct {
	name string
	// set is given null to clear the value.
	set        func(json.RawMessage) error
	isRequired bool
	olderName  string
}

// into makes a field that replaces all of *to, so that a map is not merged.
func into[T any](name string, to *T) field {
	return field{name: name, set: func(text json.RawMessage) error {
		var value T
		if err := json.Unmarshal(text, &value); err != nil {
			return errors.New("must be " + describe(reflect.TypeFor[T]()))
		}
		*to = value
		return nil
	}}
}

// nonZero is into for a field whose zero value stands for its absence, and so cannot be asked for.
func nonZero[T comparable](name string, to *T) field {
	return field{name: name, set: func(text json.RawMessage) error {
		var zero T
		if err := into(name, to).set(text); err != nil || isNull(text) || *to != zero {
			return err
		}
		return fmt.Errorf("cannot be %s: leave it out, or send null", text)
	}}
}

// span is a field that holds a whole number of units, from least to most.
func span(name string, to *time.Duration, unit time.Duration, least, most int64) field {
	return field{name: name, set: func(text json.RawMessage) error {
		if isNull(text) {
			return nil
		}
		var count int64
		if json.Unmarshal(text, &count) != nil || count < least || count > most {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		*to = time.Duration(count) * unit
		return nil
	}}
}

// nested is a field that holds an object, or null.
func nested(name string, read func(object) error) field {
	return field{name: name, set: func(text json.RawMessage) error {
		var inner object
		if err := into(name, &inner).set(text); err != nil || inner == nil {
			return err
		}
		return read(inner)
	}}
}

// refused is a field of Svix's that may only be null.
func refused(name, why string) field {
	return field{name: name, set: func(text json.RawMessage) error {
		if isNull(text) {
			return nil
		}
		return errors.New(why)
	}}
}

func (f field) required() field { return f.requiredIf(true) }

func (f field) requiredIf(isRequired bool) field {
	f.isRequired = isRequired
	return f
}

func (f field) orOlderName() field {
	f.olderName = olderNames[f.name]
	return f
}

// read sets the fields that o has, and leaves the rest as they are. It refuses any
// other name, since ignoring an option would do something other than what was asked.
func (o object) read(fields ...field) error {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if name == "" || !slices.ContainsFunc(fields, func(f field) bool { return f.name == name || f.olderName == name }) {
			return newMistake(fmt.Sprintf("unknown field %.60q", name), "body", fmt.Sprintf("%.60s", name))
		}
	}
	for _, f := range fields {
		if err := o.readField(f); err != nil {
			return err
		}
	}
	return nil
}

func (o object) readField(f field) error {
	name := o.spelling(f.name)
	text := o[name]
	if f.isRequired && isNull(text) {
		return &mistake{[]string{"body", name}, "is required", "value_error.missing"}
	} else if text == nil {
		return nil
	}
	if older := o[f.olderName]; !isNull(older) && !isSameJSON(older, text) {
		return newMistake("is another name for "+f.name+", and differs from it", "body", f.olderName)
	}
	err := f.set(text)
	if inner, isInside := errors.AsType[*mistake](err); isInside {
		inner.Place = slices.Insert(inner.Place, 1, name)
	} else if err != nil {
		return newMistake(err.Error(), "body", name)
	}
	return err
}

// spelling returns the name under which o has a field.
func (o object) spelling(name string) string {
	if older := olderNames[name]; older != "" && o[older] != nil && isNull(o[name]) {
		return older
	}
	return name
}

func isNull(text json.RawMessage) bool {
	return text == nil || string(text) == "null"
}

func isSameJSON(a, b json.RawMessage) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// describe names a type for someone who writes JSON.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return timeFormat
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list of strings"
	case kind == reflect.Map && t.Elem() == reflect.TypeFor[json.RawMessage]():
		return "an object"
	case kind == reflect.Map:
		return "an object whose values are strings"
	}
	return "a whole number"
}
