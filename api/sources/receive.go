package sources

import (
	"errors"
	"net/http"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/tracing"
)

// A third party is told nothing about the app. Every trouble of ours is a 503, since
// some providers give up on other statuses.
var (
	errNoSource  = route.Errorf(http.StatusNotFound, "no source has this URL")
	errNotStored = route.Errorf(http.StatusServiceUnavailable, "the event could not be stored: send it again later")
)

func (p *protocol) receive(c *route.Call) error {
	source, err := p.find(c)
	if err != nil {
		return err
	}
	if c.App.Stopped() != nil {
		return errNotStored
	}
	// The token has no scope. It makes the body count against its own app's share of memory.
	c.Token, c.Trace = &auth.Token{App: c.App.Name()}, tracing.Carry(c.Ctx())
	c.Guard, c.MaxBodyBytes = p.gate.Guard, p.gate.MaxBodyBytes

	body, err := c.RawBody()
	if err != nil {
		status, cause := c.Explain(err)
		source.NoteRefusal(c.Ctx(), c.Caller, status, cause)
		return err
	}
	answer, err := source.Receive(c.Ctx(), c.Caller, &sources.Request{
		Method: c.Request.Method, Query: c.Request.URL.RawQuery, Header: c.Request.Header, Body: body,
		BaseURL: p.baseURL, RateLimit: p.gate.RateLimit, Options: qstash.RouteOptions(c),
	})
	if err != nil {
		return refuse(c, source, err)
	}
	answer.Write(c.Writer)
	return nil
}

// find also gives the call its app.
func (p *protocol) find(c *route.Call) (source *sources.Source, err error) {
	app, key := sources.ParseAddress(c.Param("address"))
	if _, exists := p.gate.Tokens.App(app); !exists {
		return nil, errNoSource
	}
	if c.App, err = p.gate.Tokens.Served(c.Ctx(), app); err == nil {
		source, err = sources.Find(c.Ctx(), c.App, key)
	}
	if err == nil {
		return source, nil
	}
	if status, _ := c.Explain(err); errors.Is(err, redisx.ErrNotFound) || status == http.StatusForbidden { // the app is being deleted
		return nil, errNoSource
	}
	return nil, errNotStored
}

// refuse keeps the real cause for the source's manager.
func refuse(c *route.Call, source *sources.Source, err error) error {
	if refusal, ok := errors.AsType[*providers.Refusal](err); ok {
		source.NoteRefusal(c.Ctx(), c.Caller, refusal.Status, refusal.Cause)
		if refusal.Status == http.StatusTooManyRequests {
			c.Header("Retry-After", "1")
		}
		return route.Errorf(refusal.Status, "%w", refusal)
	}
	if _, cause := c.Explain(err); !errors.Is(err, redisx.ErrUnavailable) {
		source.NoteRefusal(c.Ctx(), c.Caller, http.StatusServiceUnavailable, cause)
	}
	return errNotStored
}
