package sources

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/providers"
)

// maxSpellings of one secret are masked in a body. Each is stored with the message, so with more all of the body is hidden.
const maxSpellings = 8

// redaction hides the source's own secrets where an event repeats them: GitHub and Trello
// send the URL back, and Microsoft Graph the secret.
func (s *Source) redaction(request *Request, event *providers.Result, forwarded http.Header) (r message.Redaction) {
	rest := fmt.Append(nil, request.Query, forwarded)
	content, err := event.Content()
	r.Body = err != nil // what cannot be read may hold a secret
	for _, secret := range slices.Concat(s.Secrets, []string{s.Key, s.VerifyToken}) {
		if secret == "" {
			continue
		}
		inBody := spellings(content, []byte(secret))
		// No part of a compressed body can be masked.
		if len(inBody) > maxSpellings || len(inBody) > 0 && message.IsEncoded(request.Header) {
			r.Body, inBody = true, []string{secret}
		}
		r.Events = slices.Concat(r.Events, inBody, spellings(rest, []byte(secret)))
	}
	return r
}

// spellings returns each way in which text writes secret: as it is, or with the escapes of JSON or a URL.
func spellings(text, secret []byte) []string {
	found := map[string]bool{}
	if bytes.Contains(text, secret) {
		found[string(secret)] = true
	}
	for i, first := range text {
		if first != secret[0] && first != '\\' && first != '%' {
			continue
		}
		if length := spelledLength(text[i:], secret); length > 0 {
			found[string(text[i:i+length])] = true
		}
	}
	return slices.Collect(maps.Keys(found))
}

// spelledLength is how much of the start of text spells secret, or 0 if it does not.
func spelledLength(text, secret []byte) (length int) {
	for len(secret) > 0 && length < len(text) {
		plain, width := unescapeFirst(text[length:])
		if width == 0 || !bytes.HasPrefix(secret, plain) {
			if text[length] != secret[0] && (text[length] != '+' || secret[0] != ' ') {
				return 0
			}
			plain, width = secret[:1], 1
		}
		secret, length = secret[len(plain):], length+width
	}
	if len(secret) > 0 {
		return 0
	}
	return length
}

// unescapeFirst reads the escape that text starts with. The width is 0 if there is none.
func unescapeFirst(text []byte) (plain []byte, width int) {
	if code, is := hexAfter(text, "%", 2); is {
		return []byte{byte(code)}, len("%00")
	}
	if code, is := hexAfter(text, `\u`, 4); is {
		width = len(`\u0000`)
		if low, is := hexAfter(text[width:], `\u`, 4); is && utf16.IsSurrogate(code) {
			code, width = utf16.DecodeRune(code, low), 2*width
		}
		return utf8.AppendRune(nil, code), width
	}
	switch {
	case len(text) < 2 || text[0] != '\\':
		return nil, 0
	case text[1] == 't':
		return []byte{'\t'}, 2
	}
	return text[1:2], 2
}

func hexAfter(text []byte, prefix string, digits int) (rune, bool) {
	text, found := bytes.CutPrefix(text, []byte(prefix))
	if !found || len(text) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(string(text[:digits]), 16, 16)
	return rune(code), err == nil
}
