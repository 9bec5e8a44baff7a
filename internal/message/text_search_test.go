package message_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func TestTextMatcher(t *testing.T) {
	for _, c := range []struct {
		text, body string
		want       bool
	}{
		{`"order": 4711`, `{"order":4711}`, true},
		{`"order":4711`, "{\r\n\t\"order\" : 4711\r\n}", true},
		{`MÜLLER`, `"M\u00FCller"`, true},
		{`M\u00fcller`, `Müller`, true},
		{`https://a.example/b`, `"https:\/\/a.example\/b"`, true},
		{`C:\new`, `"C:\\new"`, true},
		{`u00fc`, `"M\u00fcller"`, true},
		{`istanbul`, `"\u0130stanbul"`, true},
		{`😀`, `"\ud83d\ude00"`, true},
		{`two lines`, `"two\nlines"`, true},
		{`abc`, "\xff\x00ABC\xfe", true},
		{`"order": 4711`, `{"order":4712,"was":4711}`, false},
		{`47 11`, `4711`, false},
		{`Müller`, `"M\\u00fcller"`, false},
		{`[a]`, `{a}`, false},
		{`😀`, `"\ud83d\ude01"`, false},
	} {
		assert.Equal(t, c.want, message.TextMatcher(c.text)([]byte(c.body)), "%s in %s", c.text, c.body)
	}
}

func TestTextIsFoundHoweverItsJSONWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune(`abIK47 üÜİж😀/<&"\:,{`)
	word := func() string {
		runes := make([]rune, 1+random.IntN(8))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	piece := func(text string) string {
		runes := []rune(text)
		start := random.IntN(len(runes))
		return string(runes[start : start+1+random.IntN(len(runes)-start)])
	}

	for range 1000 {
		value := word()
		compact, err := json.Marshal(map[string]any{word(): []any{value, random.IntN(100)}})
		require.NoError(t, err)
		var indented bytes.Buffer
		require.NoError(t, json.Indent(&indented, compact, "", "  "))
		bodies := []string{string(compact), indented.String(), escapeLikePHP(string(compact))}

		for _, body := range bodies {
			for _, text := range append([]string{piece(value), strings.ToLower(piece(value)), piece(body)}, bodies...) {
				require.True(t, message.TextMatcher(text)([]byte(body)), "%q in %q", text, body)
				require.False(t, message.TextMatcher(text+"z")([]byte(body)), "%q and z in %q", text, body)
			}
		}
	}
}

func escapeLikePHP(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(text, "/", `\/`))) {
		if unit < 0x80 {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}

func BenchmarkTextMatcherMiss(b *testing.B) {
	body := bytes.Repeat([]byte(`{"order":1234,"name":"J\u00fcrgen Miller","url":"https:\/\/a.b"}`), 16)
	for _, text := range []string{`"order": 4711`, "Müller", "Иванов"} {
		b.Run(text, func(b *testing.B) {
			for matches := message.TextMatcher(text); b.Loop(); {
				if matches(body) {
					b.Fatal("it matched")
				}
			}
		})
		b.Run(text+" by bytes.Contains", func(b *testing.B) {
			for sought := []byte(text); b.Loop(); {
				bytes.Contains(body, sought)
			}
		})
	}
}
