package message

import (
	"bytes"
	"net/http"
	"strings"
	"unicode/utf8"
)

const (
	// cutNote ends the Failure of a response that was cut, so that whatever shows
	// the response says so.
	cutNote = " (response cut: the store is short of memory)"
	// headerOverhead is what encoding adds to a header's name and value.
	headerOverhead = 4
)

// Size is about how many bytes the response's headers and body take in the store.
func (r *Response) Size() int {
	size := len(r.Body)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value) + headerOverhead
		}
	}
	return size
}

// CutTo is Start for a failure, which then says that it was cut.
func (r *Response) CutTo(limit int) Response {
	cut := r.Start(limit)
	if r.Size() > limit {
		cut.Failure = r.Cause() + cutNote
	}
	return cut
}

// Start returns the response with a Size of at most limit. Its headers go first,
// unless they take less than half of that, and then the end of its body.
func (r *Response) Start(limit int) Response {
	size := r.Size()
	if size <= limit {
		return *r
	}
	var header http.Header
	if headerSize := size - len(r.Body); headerSize <= limit/2 {
		header, limit = r.Header, limit-headerSize
	}
	end := min(len(r.Body), limit)
	for least := max(0, end-utf8.UTFMax+1); end > least && end < len(r.Body) && !utf8.RuneStart(r.Body[end]); {
		end-- // so that text stays text
	}
	start := *r
	start.Header, start.Body = header, bytes.Clone(r.Body[:end])
	return start
}

// Cause is the Failure without the note that the response was cut.
func (r *Response) Cause() string {
	return strings.TrimSuffix(r.Failure, cutNote)
}
