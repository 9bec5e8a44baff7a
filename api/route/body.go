package route

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
	"unicode/utf8"
)

// A body must keep coming, and must end.
const (
	BodyStallTimeout = 10 * time.Second
	bodyTimeout      = 5 * time.Minute
)

// trustedLength is how much memory a Content-Length alone can make us set aside.
const trustedLength = 128 << 10

// Body reads the whole request body.
func (c *Call) Body() ([]byte, error) {
	return c.BodyUpTo(c.gate.MaxBodyBytes)
}

// BodyUpTo is Body with a limit that may be lower.
func (c *Call) BodyUpTo(limit int64) ([]byte, error) {
	limit = min(limit, c.gate.MaxBodyBytes)
	if c.Request.ContentLength > limit {
		return nil, c.refuseBody(&http.MaxBytesError{Limit: limit})
	}

	control := http.NewResponseController(c.Writer)
	reader := &patientReader{http.MaxBytesReader(c.Writer, c.Request.Body, limit), control, time.Now().Add(bodyTimeout)}
	body := bytes.NewBuffer(make([]byte, 0, min(c.Request.ContentLength, trustedLength)+bytes.MinRead))
	if _, err := body.ReadFrom(reader); err != nil {
		return nil, c.refuseBody(err)
	}
	return body.Bytes(), control.SetReadDeadline(time.Time{})
}

// BindBody reads the request body as JSON. An unknown field is refused, since it
// is most likely a misspelt one.
func (c *Call) BindBody(into any) error {
	body, err := c.Body()
	if err != nil {
		return err
	}
	return DecodeJSON(body, into)
}

// DecodeJSON is BindBody for JSON that has been read already.
func DecodeJSON(body []byte, into any) (err error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) { // which the decoder would mend in silence
		return Invalid("the body is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err = decoder.Decode(into); err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("something follows its end")
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("%s cannot be a JSON %s", cmp.Or(mistyped.Field, "the body"), mistyped.Value)
	} else if err != nil {
		return Invalid("the body is not valid JSON: %v", err)
	}
	return nil
}

func (c *Call) refuseBody(err error) error {
	c.Header("Connection", "close") // or the server would wait for the rest of it
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		limit := "MAX_REQUEST_BYTES"
		if tooLarge.Limit < c.gate.MaxBodyBytes {
			limit = "this route's limit"
		}
		return Errorf(http.StatusRequestEntityTooLarge, "the body is larger than %s, %d bytes", limit, tooLarge.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Errorf(http.StatusRequestTimeout, "the body stalled for %s, or took over %s", BodyStallTimeout, bodyTimeout)
	}
	return Invalid("the body is incomplete: %v", err)
}

// patientReader waits BodyStallTimeout for each read, up to a deadline for all.
type patientReader struct {
	body     io.Reader
	control  *http.ResponseController
	deadline time.Time
}

func (r *patientReader) Read(p []byte) (int, error) {
	wait := min(BodyStallTimeout, time.Until(r.deadline))
	if err := r.control.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return 0, err
	}
	return r.body.Read(p)
}

// BindOneOrMany reads a JSON array of objects, or a single one. An empty body is
// none. many says which it was.
func BindOneOrMany[T any](c *Call, limit int) (items []T, many bool, err error) {
	body, err := c.Body()
	switch body = bytes.TrimSpace(body); {
	case err != nil || len(body) == 0:
	case body[0] == '[':
		many, err = true, DecodeJSON(body, &items)
	default:
		items = make([]T, 1)
		err = DecodeJSON(body, &items[0])
	}
	if err == nil && len(items) > limit {
		err = Errorf(http.StatusRequestEntityTooLarge, "a request may have %d items", limit)
	}
	return items, many, err
}
