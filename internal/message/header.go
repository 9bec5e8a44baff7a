package message

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// BodyHeaders say how to read a body, and so travel with it.
var BodyHeaders = []string{"Content-Type", "Content-Encoding", "Content-Language"}

// IsEncoded reports whether header says that its body is compressed or otherwise encoded.
func IsEncoded(header http.Header) bool {
	return slices.ContainsFunc(header["Content-Encoding"], func(coding string) bool {
		coding = strings.TrimSpace(coding)
		return coding != "" && !strings.EqualFold(coding, "identity")
	})
}

// Text reads a header's value. One that is not UTF-8 is Latin-1, as fetch and Python send it.
func Text(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	text, _ := charmap.ISO8859_1.NewDecoder().String(value) // every byte is valid
	return text
}

// Texts is Text for each value. It returns values itself if none would change.
func Texts(values []string) []string {
	if !hasLatin1(values) {
		return values
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = Text(value)
	}
	return texts
}

// TextHeader returns header as JSON or a page can hold it: itself, if no value would change.
func TextHeader(header http.Header) http.Header {
	for _, values := range header {
		if hasLatin1(values) {
			texts := make(http.Header, len(header))
			for name, values := range header {
				texts[name] = Texts(values)
			}
			return texts
		}
	}
	return header
}

func hasLatin1(values []string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) })
}

// HeaderValue spells text for an SDK, which reads headers as Latin-1. Text undoes it.
func HeaderValue(text string) string {
	if value, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil && !utf8.ValidString(value) {
		return value
	}
	return text
}
