package sources

import (
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/sources"
)

// sourceJSON is a source as it is shown. A PUT may send it back, so that it can be read, changed and saved.
type sourceJSON struct {
	Provider  string          `json:"provider"`
	HMAC      *providers.HMAC `json:"hmac,omitempty"`
	Routes    []routeJSON     `json:"routes"`
	RateLimit int             `json:"rateLimit,omitempty"`

	Name           string `json:"name"`
	URL            string `json:"url"`
	SecretCount    int    `json:"secretCount"`
	HasVerifyToken bool   `json:"hasVerifyToken,omitempty"`
	CreatedAt      int64  `json:"createdAt"`
	UpdatedAt      int64  `json:"updatedAt"`
}

type routeJSON struct {
	Events      []string          `json:"events,omitempty"`
	When        string            `json:"when,omitempty"`
	Destination string            `json:"destination"`
	Headers     map[string]string `json:"headers,omitempty"`
}

func (p *protocol) render(c *route.Call, s *sources.View) sourceJSON {
	rendered := sourceJSON{
		Provider: s.Provider, HMAC: s.HMAC, Routes: make([]routeJSON, len(s.Routes)), RateLimit: s.RateLimit,
		Name: s.Name, URL: s.URL(p.baseURL, c.App.Name()), SecretCount: s.SecretCount, HasVerifyToken: s.HasVerifyToken,
		CreatedAt: s.CreatedAt.UnixMilli(), UpdatedAt: s.UpdatedAt.UnixMilli(),
	}
	for i, r := range s.Routes {
		rendered.Routes[i] = routeJSON{r.Events, r.When, r.Destination, map[string]string{}}
		for name, values := range r.Headers {
			rendered.Routes[i].Headers[name] = strings.Join(values, ", ")
		}
	}
	return rendered
}

func (p *protocol) put(c *route.Call) error {
	var body struct {
		sourceJSON
		Secrets     []string `json:"secrets"`
		VerifyToken *string  `json:"verifyToken"`
	}
	if err := c.BindBody(&body); err != nil {
		return err
	}
	name := c.Param("source")
	if body.Name != "" && body.Name != name {
		return route.Invalid("name: a source cannot be renamed")
	}
	spec := sources.Spec{Provider: body.Provider, Secrets: body.Secrets, VerifyToken: body.VerifyToken, HMAC: body.HMAC, RateLimit: body.RateLimit}
	for _, r := range body.Routes {
		headers := http.Header{}
		for name, value := range r.Headers {
			headers.Add(name, value)
		}
		spec.Routes = append(spec.Routes, sources.Route{Events: r.Events, When: r.When, Destination: r.Destination, Headers: headers})
	}
	source, err := sources.Put(c.Ctx(), c.Caller, name, spec, qstash.RouteOptions(c))
	if err != nil {
		return err
	}
	return c.OK(p.render(c, source))
}

func (p *protocol) get(c *route.Call) error {
	source, err := sources.Get(c.Ctx(), c.Caller, c.Param("source"))
	if err != nil {
		return err
	}
	return c.OK(p.render(c, source))
}

func (p *protocol) list(c *route.Call) error {
	all, err := sources.List(c.Ctx(), c.Caller)
	if err != nil {
		return err
	}
	rendered := make([]sourceJSON, len(all))
	for i, source := range all {
		rendered[i] = p.render(c, source)
	}
	return c.OK(map[string]any{"sources": rendered})
}

func (p *protocol) replaceURL(c *route.Call) error {
	source, err := sources.ReplaceURL(c.Ctx(), c.Caller, c.Param("source"))
	if err != nil {
		return err
	}
	return c.OK(p.render(c, source))
}

func remove(c *route.Call) error {
	return c.Done(sources.Delete(c.Ctx(), c.Caller, c.Param("source")))
}

type activityJSON struct {
	Stored        int64         `json:"stored"`
	Duplicates    int64         `json:"duplicates"`
	Unmatched     int64         `json:"unmatched"`
	Refused       int64         `json:"refused"`
	RouteErrors   int64         `json:"routeErrors"`
	LastEventAt   int64         `json:"lastEventAt,omitempty"`
	Refusals      []problemJSON `json:"refusals"`
	RouteProblems []problemJSON `json:"routeProblems"`
}

type problemJSON struct {
	Cause   string `json:"cause"`
	Status  int    `json:"status,omitempty"`
	IP      string `json:"ip,omitempty"`
	Route   int    `json:"route,omitempty"`
	Count   int64  `json:"count"`
	FirstAt int64  `json:"firstAt"`
	LastAt  int64  `json:"lastAt"`
}

func getActivity(c *route.Call) error {
	a, err := sources.GetActivity(c.Ctx(), c.Caller, c.Param("source"))
	if err != nil {
		return err
	}
	rendered := activityJSON{
		Stored: a.Stored, Duplicates: a.Duplicates, Unmatched: a.Unmatched, Refused: a.Refused, RouteErrors: a.RouteErrors,
		Refusals: renderProblems(a.Refusals), RouteProblems: renderProblems(a.RouteProblems),
	}
	if !a.LastEventAt.IsZero() {
		rendered.LastEventAt = a.LastEventAt.UnixMilli()
	}
	return c.OK(rendered)
}

func renderProblems(problems []sources.Problem) []problemJSON {
	rendered := make([]problemJSON, len(problems))
	for i, problem := range problems {
		rendered[i] = problemJSON(problem)
	}
	return rendered
}
