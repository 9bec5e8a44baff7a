package listen

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/terminal"
	"github.com/duepost/duepost/signing"
)

const maxPrintedBodyBytes = 16 << 10

// WriteText prints the request for a person. Whatever the sender chose is
// escaped, and its headers and body are indented, so none can pass for a verdict.
func (r Request) WriteText(out io.Writer) error {
	lines := []string{fmt.Sprintf("%s %s %s, answered %d", r.Time.Format(time.TimeOnly), r.Method, r.URL, r.Answered), "Signature verified"}
	if !r.Verdict.Verified {
		lines[1] = fmt.Sprintf("NOT VERIFIED, %s: %s", r.Verdict.Fault, r.Verdict.Explanation)
	}
	header := r.printedHeader()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		lines = append(lines, "  "+name+": "+strings.Join(header[name], ", "))
	}

	text, binary := r.printedBody()
	for line := range strings.Lines(text) {
		lines = append(lines, "  | "+strings.TrimSuffix(line, "\n"))
	}
	if binary != nil {
		lines = append(lines, fmt.Sprintf("  (%d bytes that are not text)", len(r.Body)))
	} else if len(text) < len(r.Body) {
		lines = append(lines, fmt.Sprintf("  (the first %d of %d bytes)", len(text), len(r.Body)))
	}

	for i, line := range lines {
		lines[i] = terminal.Line(line)
	}
	_, err := fmt.Fprint(out, strings.Join(lines, "\n"), "\n\n")
	return err
}

// WriteJSON prints the request as one line for a script.
func (r Request) WriteJSON(out io.Writer) error {
	text, binary := r.printedBody()
	return terminal.WriteJSON(out, struct {
		Time   int64  `json:"time"`
		Method string `json:"method"`
		URL    string `json:"url"`
		Verdict
		Answered   int         `json:"answered"`
		Header     http.Header `json:"header"`
		BodyBytes  int         `json:"bodyBytes"`
		Body       string      `json:"body,omitempty"`
		BodyBase64 []byte      `json:"bodyBase64,omitempty"`
	}{r.Time.UnixMilli(), r.Method, r.URL, r.Verdict, r.Answered, r.printedHeader(), len(r.Body), text, binary})
}

// printedHeader leaves out the signature, with which the request could be replayed.
func (r Request) printedHeader() http.Header {
	header := r.Header.Clone()
	header.Del(signing.Header)
	return header
}

// printedBody returns the start of the body, as text if all of it is.
func (r Request) printedBody() (text string, binary []byte) {
	start := r.Body[:min(len(r.Body), maxPrintedBodyBytes)]
	if !utf8.Valid(r.Body) {
		return "", start
	}
	return strings.ToValidUTF8(string(start), ""), nil // the cut may split a character
}
