package redisx

import (
	"cmp"
	"encoding"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// msgpack copies each omitempty field to the heap to ask whether it is empty, and most
// of a message's are. These encoders write the same bytes, but put their questions to a
// type once. Whatever is not plain, they leave to msgpack.

type valueEncoder func(*msgpack.Encoder, reflect.Value) error

var (
	encoders sync.Map // by reflect.Type

	marshalers = []reflect.Type{
		reflect.TypeFor[msgpack.CustomEncoder](), reflect.TypeFor[msgpack.Marshaler](),
		reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.TextMarshaler](),
	}
)

func encodeValue(e *msgpack.Encoder, v reflect.Value) error {
	if !v.IsValid() {
		return e.EncodeNil()
	}
	return encoderOf(v.Type())(e, v)
}

func encoderOf(t reflect.Type) valueEncoder {
	known, ok := encoders.Load(t)
	if !ok {
		known, _ = encoders.LoadOrStore(t, newEncoder(t))
	}
	return known.(valueEncoder)
}

func newEncoder(t reflect.Type) valueEncoder {
	element := sync.OnceValue(func() valueEncoder { return encoderOf(t.Elem()) }) // later, as a type may hold itself
	switch kind := t.Kind(); {
	case slices.ContainsFunc(marshalers, reflect.PointerTo(t).Implements):
	case t == reflect.TypeFor[http.Header]():
		return orNil(encodeHeader)
	case t == reflect.TypeFor[any]():
		return func(e *msgpack.Encoder, v reflect.Value) error { return encodeValue(e, v.Elem()) }
	case kind == reflect.String:
		return func(e *msgpack.Encoder, v reflect.Value) error { return e.EncodeString(v.String()) }
	case kind == reflect.Int, kind == reflect.Int64:
		return func(e *msgpack.Encoder, v reflect.Value) error { return e.EncodeInt(v.Int()) }
	case kind == reflect.Pointer:
		return orNil(func(e *msgpack.Encoder, v reflect.Value) error { return element()(e, v.Elem()) })
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return orNil(func(e *msgpack.Encoder, v reflect.Value) error { return encodeSlice(e, v, element()) })
	case kind == reflect.Struct:
		if fields, arePlain := fieldsOf(t, nil, nil); arePlain {
			return fields.encode
		}
	}
	return (*msgpack.Encoder).EncodeValue
}

func orNil(encode valueEncoder) valueEncoder {
	return func(e *msgpack.Encoder, v reflect.Value) error {
		if v.IsNil() {
			return e.EncodeNil()
		}
		return encode(e, v)
	}
}

func encodeSlice(e *msgpack.Encoder, v reflect.Value, element valueEncoder) error {
	err := e.EncodeArrayLen(v.Len())
	for i := range v.Len() {
		err = cmp.Or(err, element(e, v.Index(i)))
	}
	return err
}

func encodeHeader(e *msgpack.Encoder, v reflect.Value) error {
	header, _ := reflect.TypeAssert[http.Header](v)
	err := e.EncodeMapLen(len(header))
	for name, values := range header {
		if values == nil {
			err = cmp.Or(err, e.EncodeString(name), e.EncodeNil())
			continue
		}
		err = cmp.Or(err, e.EncodeString(name), e.EncodeArrayLen(len(values)))
		for _, value := range values {
			err = cmp.Or(err, e.EncodeString(value))
		}
	}
	return err
}

type structField struct {
	name      string
	index     []int
	isOmitted func(reflect.Value) bool
	encode    valueEncoder
}

type structFields []structField

// fieldsOf adds the fields of a struct that is inline at index, or with none is the whole.
func fieldsOf(t reflect.Type, index []int, fields structFields) (_ structFields, arePlain bool) {
	for f := range t.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("msgpack"), ",")
		field := structField{name: cmp.Or(name, f.Name), index: slices.Concat(index, f.Index), isOmitted: omission(f.Type, option)}
		isTaken := slices.ContainsFunc(fields, func(other structField) bool { return other.name == field.name })
		switch {
		case f.Anonymous && option == "inline":
			if fields, arePlain = fieldsOf(f.Type, field.index, fields); !arePlain {
				return nil, false
			}
		case f.Anonymous, !f.IsExported(), name == "-", isTaken, field.isOmitted == nil:
			return nil, false
		default:
			field.encode = encoderOf(f.Type)
			fields = append(fields, field)
		}
	}
	return fields, true
}

type zeroer interface{ IsZero() bool }

// omission returns the test for leaving out a field whose tag has option, or nil if there is no plain one.
func omission(t reflect.Type, option string) func(reflect.Value) bool {
	switch kind, isZeroer := t.Kind(), t.Implements(reflect.TypeFor[zeroer]()); {
	case option == "":
		return func(reflect.Value) bool { return false }
	case option != "omitempty", isZeroer != (kind == reflect.Struct):
	case kind == reflect.Struct:
		return func(v reflect.Value) bool {
			if v.CanAddr() {
				v = v.Addr() // which is not copied
			}
			return v.Interface().(zeroer).IsZero()
		}
	case kind == reflect.String, kind == reflect.Slice, kind == reflect.Map:
		return func(v reflect.Value) bool { return v.Len() == 0 }
	case kind == reflect.Bool, kind == reflect.Int, kind == reflect.Int64, kind == reflect.Pointer:
		return reflect.Value.IsZero
	}
	return nil
}

func (fields structFields) encode(e *msgpack.Encoder, v reflect.Value) error {
	kept := make([]*structField, 0, 16)
	for i := range fields {
		if f := &fields[i]; !f.isOmitted(v.FieldByIndex(f.index)) {
			kept = append(kept, f)
		}
	}
	err := e.EncodeMapLen(len(kept))
	for _, f := range kept {
		err = cmp.Or(err, e.EncodeString(f.name), f.encode(e, v.FieldByIndex(f.index)))
	}
	return err
}
