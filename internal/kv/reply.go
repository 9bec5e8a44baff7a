package kv

import (
	"fmt"
	"reflect"
	"strconv"
)

// commandError is one command's failure, as opposed to the store's.
type commandError string

func (e commandError) Error() string { return string(e) }

// costError is the failure of a command that Redis would have run, but that costs too much.
type costError struct{ error }

func failf(format string, args ...any) error {
	return commandError(fmt.Sprintf(format, args...))
}

// fromLua turns a result of lua/lib/commands.lua into a reply or an error.
func fromLua(value any) (any, error) {
	switch value := value.(type) {
	case string:
		return value, nil
	case []any:
		for i := range value {
			value[i], _ = fromLua(value[i]) // no allowed command nests an error
		}
		return value, nil
	case map[string]any:
		if text, isInteger := value["integer"].(string); isInteger {
			return strconv.ParseInt(text, 10, 64)
		}
		err := failf("%v", value["err"])
		if value["refused"] == true {
			err = costError{err}
		}
		return nil, err
	case bool, nil:
		return nil, nil // Lua's false is Redis's nil
	default:
		return reflect.ValueOf(value).Convert(reflect.TypeFor[int64]()).Int(), nil // a number of any width
	}
}

func sizeOf(reply any) (bytes int) {
	switch reply := reply.(type) {
	case string:
		return len(reply)
	case []any:
		for _, element := range reply {
			bytes += sizeOf(element) + 1
		}
	}
	return bytes
}
