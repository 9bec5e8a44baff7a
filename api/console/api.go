package console

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
)

// request is a call to the API.
type request struct {
	method, target string
	header         http.Header
	body           []byte
}

// escaped makes text one segment of a path, or one value of a query.
func escaped(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

func post(target string, body any) request {
	r := request{method: http.MethodPost, target: target}
	if body != nil {
		r.body, _ = json.Marshal(body) // ours hold only strings, numbers and lists
	}
	return r
}

func remove(target string) request {
	return request{method: http.MethodDelete, target: target}
}

// call makes a request as the signed-in token, and decodes the answer unless into is nil.
func (p *page) call(r request, into any) error {
	// Without its id, a call on one thing would be the API's call on all of them.
	if strings.HasSuffix(r.target, "/") || strings.Contains(r.target, "//") {
		return route.Invalid("a name, an id or a destination is missing")
	}
	inner, err := http.NewRequestWithContext(p.Ctx(), r.method, r.target, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	if r.header != nil {
		inner.Header = r.header
	}
	inner.RequestURI, inner.RemoteAddr = r.target, p.Request.RemoteAddr
	inner.Header["X-Forwarded-For"] = p.Request.Header["X-Forwarded-For"]
	inner.Header.Set("Authorization", "Bearer "+p.Token.Secret())

	answer := recorder{httptest.NewRecorder()}
	p.console.API.ServeHTTP(answer, inner)
	if answer.Code >= http.StatusBadRequest {
		var refusal struct{ Error string }
		_ = json.Unmarshal(answer.Body.Bytes(), &refusal) // every error has this shape
		return route.Errorf(answer.Code, "%s", refusal.Error)
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(answer.Body.Bytes(), into)
}

// recorder has no connection, and so no deadline to set.
type recorder struct{ *httptest.ResponseRecorder }

func (recorder) SetReadDeadline(time.Time) error { return nil }
