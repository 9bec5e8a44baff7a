package redisx

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/duepost/duepost/internal/message"
)

type shouted string

func (s shouted) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(s))), nil }

type odd int

func (n odd) IsZero() bool { return n%2 == 1 }

type tree struct {
	Name     shouted `msgpack:"name,omitempty"`
	Children []tree  `msgpack:"children,omitempty"`
	Parent   *tree
	Header   http.Header
	Anything any
	Lists    [][]string
	At       time.Time  `msgpack:"at,omitempty"`
	Address  netip.Addr `msgpack:"address"`
}

func TestEncodeWritesWhatMsgpackDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, example := range []any{
		message.Content{}, message.Response{}, message.Draft{}, message.DeadLetter{}, []*message.Callback{}, tree{},
		struct{ message.Flow }{},
		struct {
			_msgpack struct{} `msgpack:",as_array"`
			A, B     int
		}{},
		struct {
			Skipped string `msgpack:"-"`
		}{},
		struct {
			Shadow       int `msgpack:"k"`
			message.Flow `msgpack:",inline"`
		}{},
		struct {
			Value any `msgpack:"value,omitempty"`
		}{},
		struct {
			Value odd `msgpack:"value,omitempty"`
		}{},
		struct {
			Value struct {
				N int `msgpack:"n,omitempty"`
			} `msgpack:"value,omitempty"`
		}{},
	} {
		for range 200 {
			value := reflect.New(reflect.TypeOf(example))
			fill(random, value.Elem(), 5)
			values := []any{value.Interface(), value.Elem().Interface(), nil}

			var want bytes.Buffer
			encoder := msgpack.NewEncoder(&want)
			encoder.UseCompactInts(true)
			require.NoError(t, encoder.EncodeMulti(values...))
			require.Equal(t, want.String(), Encode(values...), "%#v", values[1])
		}
	}
}

func TestEncodeKeepsEveryHeader(t *testing.T) {
	header := http.Header{"Several": {"a", "", "c"}, "Empty": {}, "Missing": nil}
	var decoded http.Header
	require.NoError(t, Decode(Encode(header), &decoded))
	require.Equal(t, header, decoded)
}

// What is stored for each message must not fall back to msgpack, which would only show as lost speed.
func TestAMessagesFieldsArePlain(t *testing.T) {
	for _, stored := range []reflect.Type{reflect.TypeFor[message.Content](), reflect.TypeFor[message.Response]()} {
		_, arePlain := fieldsOf(stored, nil, nil)
		require.True(t, arePlain, stored)
	}
}

// fill leaves some of v zero, and gives a map at most one entry, as their order is random.
func fill(random *rand.Rand, v reflect.Value, depth int) {
	if depth == 0 || !v.CanSet() || random.IntN(4) == 0 {
		return
	}
	filled := func(t reflect.Type) reflect.Value {
		value := reflect.New(t).Elem()
		fill(random, value, depth-1)
		return value
	}
	switch t := v.Type(); v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	case reflect.String:
		v.SetString(strings.Repeat("é", random.IntN(1<<random.IntN(9))))
	case reflect.Pointer:
		v.Set(filled(t.Elem()).Addr())
	case reflect.Interface:
		v.Set(filled([]reflect.Type{reflect.TypeFor[int](), reflect.TypeFor[[]byte](), reflect.TypeFor[*message.Blob]()}[random.IntN(3)]))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
		for range random.IntN(3) {
			v.Set(reflect.Append(v, filled(t.Elem())))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range random.IntN(2) {
			v.SetMapIndex(filled(t.Key()), filled(t.Elem()))
		}
	case reflect.Struct:
		if t == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.UnixMilli(random.Int64N(1 << 42))))
		}
		for i := range v.NumField() {
			fill(random, v.Field(i), depth-1)
		}
	}
}
