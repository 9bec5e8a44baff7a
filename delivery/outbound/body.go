package outbound

import (
	"io"
	"net/http"
)

const (
	// MaxResponseBody is the most bytes of a response body that a Result keeps.
	MaxResponseBody = 16 << 10

	// maxDrain is how much more is read and dropped to keep the connection.
	maxDrain = 256 << 10
)

// readBody returns the start of the body and closes it. The status has already
// decided the attempt, so a body that breaks off is merely shorter.
func readBody(resp *http.Response, limit int) []byte {
	defer func() { _ = resp.Body.Close() }()

	// After a 101 the body is the bare connection, which no deadline covers.
	if resp.Body == http.NoBody || resp.StatusCode == http.StatusSwitchingProtocols {
		return nil
	}
	if 0 < resp.ContentLength && resp.ContentLength <= int64(limit) {
		body := make([]byte, resp.ContentLength)
		n, _ := io.ReadFull(resp.Body, body)
		return body[:n]
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, int64(limit)))
	if len(body) == limit {
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrain)
	}
	return body
}
