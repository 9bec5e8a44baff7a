package admin

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/config"
)

// readQuotas takes JSON that is still raw, in which null differs from absent.
func readQuotas(raw json.RawMessage) (changes admin.AppChanges, err error) {
	switch {
	case raw == nil:
		return changes, nil
	case isNull(raw):
		return admin.AppChanges{MessagesPerSecond: new(int64), StoreBytes: new(int64), VectorBytes: new(int64)}, nil
	case raw[0] != '{':
		return changes, route.Invalid(`quotas: must be an object, such as {"messagesPerSecond": 100}`)
	}
	var in struct {
		MessagesPerSecond json.RawMessage `json:"messagesPerSecond"`
		StoreBytes        json.RawMessage `json:"storeBytes"`
		VectorBytes       json.RawMessage `json:"vectorBytes"`
	}
	if err := route.DecodeJSON(raw, &in); err != nil {
		return changes, route.Invalid("quotas: %w", err)
	}
	var ok bool
	if changes.MessagesPerSecond, ok = readCount(in.MessagesPerSecond); !ok {
		return changes, route.Invalid("quotas.messagesPerSecond: must be a whole number, or 0 or null for no quota")
	}
	if changes.StoreBytes, ok = readSize(in.StoreBytes); !ok {
		return changes, route.Invalid(`quotas.storeBytes: must be a whole number of bytes or a size such as "64MiB", or 0 or null for no quota`)
	}
	if changes.VectorBytes, ok = readSize(in.VectorBytes); !ok {
		return changes, route.Invalid(`quotas.vectorBytes: must be a whole number of bytes or a size such as "4GiB", or 0 or null for the default`)
	}
	return changes, nil
}

// readCount reads a whole number that is not negative, however JSON spells it. Null is 0.
func readCount(raw json.RawMessage) (_ *int64, ok bool) {
	if raw == nil {
		return nil, true
	}
	var number float64
	if json.Unmarshal(raw, &number) != nil || number < 0 || number != math.Trunc(number) || number >= math.MaxInt64 {
		return nil, false
	}
	return new(int64(number)), true
}

// readSize is readCount, or text with a unit.
func readSize(raw json.RawMessage) (_ *int64, ok bool) {
	var text string
	if isNull(raw) || json.Unmarshal(raw, &text) != nil {
		return readCount(raw)
	}
	var size config.ByteSize
	// Less than a byte would round down to no quota at all.
	if size.UnmarshalText([]byte(strings.TrimSpace(text))) != nil || (size == 0 && strings.ContainsAny(text, "123456789")) {
		return nil, false
	}
	return new(int64(size)), true
}

func isNull(raw json.RawMessage) bool { return bytes.Equal(raw, []byte("null")) }
