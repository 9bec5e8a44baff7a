package message_test

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/message"
)

func TestASummaryHoldsNoCredentialsOrQuery(t *testing.T) {
	for text, want := range map[string]string{
		"plain?name":                            "plain?name",
		"to https://u:hunter2@h.test/p?k=v#f x": "to https://h.test/p x",
		"https://hunter2@h.test":                "https://h.test",
		"https://u:hun/ter2@h.test/p":           "https://h.test/p",
		"https://u:hunter?2@h.test/p":           "https://…",
		"https://h.test/p?to=a@b&key=hunter2":   "https://h.test/p",
		"bad\xff":                               "bad\uFFFD",
	} {
		assert.Equal(t, want, message.Summary(text))
	}
	long := message.Summary(strings.Repeat("é", 1000))
	assert.LessOrEqual(t, len(long), message.MaxSummaryBytes)
	assert.True(t, utf8.ValidString(long))
}

// A field that was left out would make a narrow deletion read as "all".
func TestASelectionNamesEveryFieldOfAFilter(t *testing.T) {
	for i := range reflect.TypeFor[message.Filter]().NumField() {
		var f message.Filter
		switch field := reflect.ValueOf(&f).Elem().Field(i); field.Kind() {
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.String:
			field.SetString("hunter2")
		case reflect.Bool:
			field.SetBool(true)
		default:
			field.Set(reflect.ValueOf(time.Now()))
		}
		assert.Len(t, f.Selection(), 1, reflect.TypeOf(f).Field(i).Name)
		assert.NotContains(t, f.Selection().String(), "hunter2")
	}
}
