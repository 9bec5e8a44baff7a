package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

const (
	maxAnswerBytes  = 1 << 30
	maxRefusalBytes = 1 << 20

	// A rate-limited request was not carried out, so it is safe to send again.
	rateLimitWait     = time.Second
	maxRateLimitWaits = 30
)

// Error is an answer other than a 2xx.
type Error struct {
	Status int
	Text   string
	// Mistakes are set if a file was refused.
	Mistakes []manifest.Mistake
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Text, e.Status) }

// inputError is a refusal that was certain without asking the server.
type inputError struct{ error }

func invalid(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Status returns the HTTP status behind err, or 0 if the server gave none.
func Status(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// IsRefusal reports whether the request itself is at fault, as opposed to a
// server that is failing or out of reach.
func IsRefusal(err error) bool {
	if _, ok := errors.AsType[inputError](err); ok {
		return true
	}
	status := Status(err)
	return status != 0 && status != http.StatusTooManyRequests && status < http.StatusInternalServerError
}

type request struct {
	method string
	path   string // escaped, and with any query
	header http.Header
	body   []byte
}

// call sends input, and decodes the answer into output. Either may be nil.
func (c *Client) call(ctx context.Context, method, path string, input, output any) (err error) {
	r := request{method: method, path: path}
	if input != nil {
		r.header = http.Header{"Content-Type": {"application/json"}}
		if r.body, err = json.Marshal(input); err != nil {
			return err
		}
	}
	return c.do(ctx, r, output)
}

// callNamed is call for a path in which %s stands for a name that a user gave.
func (c *Client) callNamed(ctx context.Context, method, path, name string, input, output any) error {
	if err := message.CheckName(name); err != nil {
		return invalid("the name %v", err)
	}
	return c.call(ctx, method, fmt.Sprintf(path, name), input, output)
}

func (c *Client) has(ctx context.Context, path, name string) (bool, error) {
	return found(c.callNamed(ctx, http.MethodGet, path, name, nil, nil))
}

// found takes a 404 as an answer, not as a failure.
func found(err error) (bool, error) {
	if Status(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

func (c *Client) do(ctx context.Context, r request, output any) error {
	for waits := 0; ; waits++ {
		err := c.doOnce(ctx, r, output)
		if Status(err) != http.StatusTooManyRequests || waits == maxRateLimitWaits {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rateLimitWait):
		}
	}
}

func (c *Client) doOnce(ctx context.Context, r request, output any) error {
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	maps.Copy(outgoing.Header, r.header)
	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	if r.header.Get("User-Agent") == "" {
		outgoing.Header.Set("User-Agent", message.CommandUserAgent)
	}

	response, err := c.http.Do(outgoing)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// Its own text has the whole URL, and a destination may hold a password.
		return fmt.Errorf("no answer from %s: %w", c.url, failure.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return c.readRefusal(response)
	}

	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err == nil && output != nil {
		err = json.Unmarshal(answer, output)
	}
	if err != nil {
		return fmt.Errorf("the answer from %s cannot be read: %w", c.url, err)
	}
	return nil
}

func (c *Client) readRefusal(response *http.Response) error {
	var body struct {
		Error    string
		Detail   svixDetail
		Mistakes []manifest.Mistake
	}
	err := json.NewDecoder(io.LimitReader(response.Body, maxRefusalBytes)).Decode(&body)
	text := cmp.Or(body.Error, string(body.Detail))
	if err != nil || text == "" {
		text = fmt.Sprintf("%s answered %q, and not as the API would", c.url, http.StatusText(response.StatusCode))
	}
	return &Error{Status: response.StatusCode, Text: text, Mistakes: body.Mistakes}
}

// svixDetail is why Svix's API refused: a text, or a list of fields and what is wrong with each.
type svixDetail string

func (d *svixDetail) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(d))
	}
	var fields []struct {
		Loc []string
		Msg string
	}
	err := json.Unmarshal(data, &fields)
	problems := make([]string, len(fields))
	for i, field := range fields {
		problems[i] = strings.Join(field.Loc, ".") + ": " + field.Msg
	}
	*d = svixDetail(strings.Join(problems, "; "))
	return err
}
