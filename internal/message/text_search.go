package message

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	jsonEscapes = regexp.MustCompile(`(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+`)
	// A part is one other character, if any, with the ASCII letters and digits around it.
	needlePart = regexp.MustCompile(`([a-z0-9]*)([^\x00-\x7f]?)([a-z0-9]*)`)
)

// TextMatcher returns a function that reports whether a body holds text, in any case
// and however JSON was written: with or without escapes, and spaces around its
// punctuation. The function reuses a buffer, so each goroutine needs its own.
func TextMatcher(text string) func(body []byte) bool {
	var needles []needle
	for _, spelling := range slices.Compact([]string{normalize(text), normalize(unescape(text))}) {
		needles = append(needles, newNeedle(spelling))
	}
	var folded []byte
	return func(body []byte) bool {
		folded = foldBytes(folded, body)
		return slices.ContainsFunc(needles, func(n needle) bool {
			return n.mayBeIn(folded) && (strings.Contains(normalize(string(body)), n.text) ||
				bytes.IndexByte(body, '\\') >= 0 && strings.Contains(normalize(unescape(string(body))), n.text))
		})
	}
}

// normalize lowers the case of text, and drops the spaces at its ends and beside JSON's punctuation.
func normalize(text string) string {
	const punctuation = "{}[]:,"
	out := make([]byte, 0, len(text))
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		if len(out) > 0 && strings.IndexByte(punctuation, out[len(out)-1]) < 0 && strings.IndexByte(punctuation, word[0]) < 0 {
			out = append(out, ' ')
		}
		out = append(out, word...)
	}
	return string(out)
}

func unescape(text string) string {
	return jsonEscapes.ReplaceAllStringFunc(text, func(escapes string) (plain string) {
		_ = json.Unmarshal([]byte(`"`+escapes+`"`), &plain) // the pattern admits only valid ones
		return plain
	})
}

// needle is normalized text. Its parts rule out most bodies without the cost of normalizing them.
type needle struct {
	text string
	// parts has the folded spellings of each part, longest first.
	parts [][][]byte
}

func newNeedle(text string) needle {
	n := needle{text: text}
	parts := needlePart.FindAllStringSubmatch(text, -1)
	slices.SortStableFunc(parts, func(a, b []string) int { return len(b[0]) - len(a[0]) })
	for _, part := range parts {
		if part[0] != "" && part[2] != string(utf8.RuneError) { // which stands for any invalid byte
			n.parts = append(n.parts, spellings(part[1], part[2], part[3]))
		}
	}
	return n
}

// spellings returns texts of which a body holds one if it holds a part.
// JSON encoders never escape an ASCII letter or digit, so such escapes are not looked for.
func spellings(before, character, after string) (all [][]byte) {
	add := func(before string, r rune, after string) {
		escaped := []byte(before)
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		all = append(all, foldBytes(nil, []byte(before+string(r)+after)), foldBytes(nil, append(escaped, after...)))
	}
	if character == "" {
		all = append(all, []byte(before))
	}
	for _, first := range character {
		add(before, first, after)
		for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
			add(before, r, after)
		}
	}
	for _, r := range "\u0130\u212a" { // İ and the kelvin sign, whose lower case is ASCII
		if strings.ContainsRune(before+after, unicode.ToLower(r)) {
			add("", r, "")
		}
	}
	return all
}

func (n needle) mayBeIn(folded []byte) bool {
	for _, spellings := range n.parts {
		if !slices.ContainsFunc(spellings, func(spelling []byte) bool { return bytes.Contains(folded, spelling) }) {
			return false
		}
	}
	return true
}

// foldBytes copies text into buffer with the bit of ASCII's lower case set in every
// byte. That makes some other bytes equal too, which is harmless in ruling out.
func foldBytes(buffer, text []byte) []byte {
	buffer = slices.Grow(buffer[:0], len(text))[:len(text)]
	i := 0
	for ; i+8 <= len(text); i += 8 {
		binary.LittleEndian.PutUint64(buffer[i:i+8], binary.LittleEndian.Uint64(text[i:i+8])|0x2020202020202020)
	}
	for ; i < len(text); i++ {
		buffer[i] = text[i] | 0x20
	}
	return buffer
}
