package route

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/message"
)

// Body reads the whole request body, for a route that interprets it.
func (c *Call) Body() ([]byte, error) {
	body, err := c.RawBody()
	if len(body) > 0 && message.IsEncoded(c.Request.Header) {
		return nil, Errorf(http.StatusUnsupportedMediaType, "this route reads its body itself: send it without a Content-Encoding")
	}
	return body, err
}

// RawBody is Body for a route that passes it on, with its Content-Encoding.
func (c *Call) RawBody() ([]byte, error) {
	return c.BodyUpTo(c.gate.MaxBodyBytes)
}

// BodyUpTo is RawBody with a limit that may be lower. A large body holds part of
// the node's memory until the handler returns, and may have to wait for it.
func (c *Call) BodyUpTo(limit int64) ([]byte, error) {
	return c.readBody(min(limit, c.gate.MaxBodyBytes))
}

// Buffer reads the body for a handler that takes it from the request, as a form's
// does. Call release once that has returned.
func (g *Gate) Buffer(c *gin.Context, limit int64) (release func(), err error) {
	call := g.Anonymous(c)
	body, err := call.readBody(limit)
	c.Request.Body = io.NopCloser(bytes.NewReader(body))
	return call.release, err
}

func (c *Call) readBody(limit int64) ([]byte, error) {
	length := c.Request.ContentLength
	if length > limit {
		return nil, c.refuseBody(&http.MaxBytesError{Limit: limit})
	}
	c.upload = &upload{
		source: http.MaxBytesReader(c.Writer, c.Request.Body, limit), control: http.NewResponseController(c.Writer),
		deadline: time.Now().Add(bodyTimeout), memory: budget.Reader{Bodies: c.gate.bodyMemory(), MaxWait: memoryTimeout},
	}
	var app string // callers without a token have one share between them
	if c.Token != nil {
		app = c.Token.App
	}
	if length >= 0 {
		limit = length
	}

	body, err := c.upload.memory.ReadAll(c.Ctx(), c.upload, int(limit), length >= 0, app)
	if err == nil {
		return body, cmp.Or(c.TokenEnded(), c.upload.control.SetReadDeadline(time.Time{})) // a slow body may outlast its token
	}
	c.release()
	if errors.Is(err, budget.ErrFull) {
		err = errNoMemory
		_, _ = io.Copy(io.Discard, c.upload) // many clients read no answer until they have sent it all
	}
	return nil, c.refuseBody(err)
}

func (c *Call) release() {
	if c.upload != nil {
		c.upload.memory.Release()
	}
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
	} else if err != nil && json.Valid(body) {
		return Invalid("%s", strings.TrimPrefix(err.Error(), "json: "))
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
	if errors.Is(err, errNoMemory) || errors.Is(err, errTooSlow) {
		return Errorf(http.StatusServiceUnavailable, "%w; nothing was stored, so repeat the request", err)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Errorf(http.StatusRequestTimeout, "the body stalled for %s, or took over %s", BodyStallTimeout, bodyTimeout)
	}
	return Invalid("the body is incomplete: %v", err)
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
