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
	wordOrRune  = regexp.MustCompile(`[a-z0-9]+|.`)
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
	// parts has the folded spellings of each ASCII word and each other character, longest first.
	parts [][][]byte
}

func newNeedle(text string) needle {
	n := needle{text: text}
	parts := wordOrRune.FindAllString(text, -1)
	slices.SortStableFunc(parts, func(a, b string) int { return len(b) - len(a) })
	for _, part := range parts {
		if r, _ := utf8.DecodeRuneInString(part); unicode.IsGraphic(r) && r != ' ' && r != utf8.RuneError {
			n.parts = append(n.parts, spellings(part, r))
		}
	}
	return n
}

// spellings returns texts of which a body holds one if it holds part, which starts with first.
// JSON encoders never escape an ASCII letter or digit, so such escapes are not looked for.
func spellings(part string, first rune) (all [][]byte) {
	var runes []rune
	if first < utf8.RuneSelf && (unicode.IsLetter(first) || unicode.IsDigit(first)) {
		all = append(all, foldBytes(nil, []byte(part)))
		for _, r := range "\u0130\u212a" { // İ and the kelvin sign, whose lower case is ASCII
			if strings.ContainsRune(part, unicode.ToLower(r)) {
				runes = append(runes, r)
			}
		}
	} else {
		for r := first; !slices.Contains(runes, r); r = unicode.SimpleFold(r) {
			runes = append(runes, r)
		}
	}
	for _, r := range runes {
		all = append(all, foldBytes(nil, []byte(string(r))), foldBytes(nil, fmt.Appendf(nil, `\u%04x`, utf16.AppendRune(nil, r)[0])))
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
