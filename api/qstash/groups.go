package qstash

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

type groupJSON struct {
	Name      string         `json:"name"`
	CreatedAt int64          `json:"createdAt"`
	UpdatedAt int64          `json:"updatedAt"`
	Endpoints []endpointJSON `json:"endpoints"`
	Headers   http.Header    `json:"headers,omitempty"`
}

type endpointJSON struct {
	URL  string `json:"url"`
	Name string `json:"name,omitempty"`
}

func renderGroup(c *route.Call, g *groups.Group) (groupJSON, error) {
	rendered := groupJSON{Name: g.Name, CreatedAt: g.CreatedAt.UnixMilli(), UpdatedAt: g.UpdatedAt.UnixMilli(), Headers: http.Header{}}
	rendered.Endpoints = make([]endpointJSON, 0, len(g.Endpoints))
	for _, endpoint := range g.Endpoints {
		rendered.Endpoints = append(rendered.Endpoints, endpointJSON{message.RedactURL(endpoint.URL), endpoint.Name})
	}

	var redaction message.Redaction
	newOptions(g.Defaults).readRedaction(&redaction)
	key, err := c.RedactionKey()
	for name, values := range g.Defaults {
		for _, value := range values {
			if _, forwarded, ok := strings.Cut(name, "-Forward-"); ok {
				value = redaction.RedactValue(key, forwarded, value)
			} else {
				value = message.RedactURL(value) // it may be a callback
			}
			rendered.Headers[name] = append(rendered.Headers[name], value)
		}
	}
	return rendered, err
}

func readGroup(c *route.Call, name string) (*groups.Group, error) {
	if _, err := checkedName("topic", name); err != nil {
		return nil, err
	}
	group, err := groups.Get(c.Ctx(), c.App, name)
	return group, route.Missing(err, "topic", name)
}

func listGroups(c *route.Call) error {
	return route.StreamList(c, route.Each(groups.List(c.Ctx(), c.App)), renderGroup)
}

func getGroup(c *route.Call) error {
	group, err := readGroup(c, c.Param("group"))
	return route.One(c, group, err, renderGroup)
}

func updateGroup(c *route.Call, change func(*groups.Group) error) error {
	name, err := checkedName("topic", c.Param("group"))
	if err != nil {
		return err
	}
	return c.Done(route.Missing(groups.Update(c.Ctx(), c.App, name, change), "topic", name))
}

func deleteGroup(c *route.Call) error {
	return updateGroup(c, func(g *groups.Group) error {
		g.Endpoints, g.Defaults = nil, nil
		return nil
	})
}

// changeEndpoints applies apply to each of the body's endpoints, once check has
// passed them all.
func changeEndpoints(c *route.Call, check func(*endpointJSON) error, apply func(*groups.Group, groups.Endpoint) error) error {
	var body struct {
		Endpoints []endpointJSON `json:"endpoints"`
	}
	if err := c.BindBody(&body); err != nil {
		return err
	}
	if len(body.Endpoints) == 0 || len(body.Endpoints) > message.MaxEndpoints {
		return route.Invalid("endpoints must list 1 to %d endpoints", message.MaxEndpoints)
	}
	for i := range body.Endpoints {
		if err := check(&body.Endpoints[i]); err != nil {
			return route.Invalid("endpoint %d: %v", i, err)
		}
	}
	return updateGroup(c, func(g *groups.Group) error {
		for _, endpoint := range body.Endpoints {
			if err := apply(g, groups.Endpoint(endpoint)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *publisher) addEndpoints(c *route.Call) error {
	return changeEndpoints(c, func(endpoint *endpointJSON) (err error) {
		if endpoint.Name, err = parseKey(endpoint.Name); err == nil {
			endpoint.URL, err = p.parseURL(endpoint.URL)
		}
		return err
	}, func(g *groups.Group, endpoint groups.Endpoint) error {
		g.Add(endpoint)
		return nil
	})
}

func removeEndpoints(c *route.Call) error {
	return changeEndpoints(c, func(endpoint *endpointJSON) error {
		if endpoint.URL != "" {
			url, err := destination.Parse(endpoint.URL)
			endpoint.URL = url.Text
			return err
		}
		if endpoint.Name == "" {
			return errors.New("give its url or its name")
		}
		return nil
	}, removeEndpoint)
}

// removeEndpoint also takes a URL as it is shown, if that tells the endpoint from the others.
func removeEndpoint(g *groups.Group, endpoint groups.Endpoint) error {
	switch urls := g.Unmask(endpoint.URL); {
	case len(urls) == 1:
		endpoint.URL = urls[0]
	case len(urls) > 1 && endpoint.Name == "":
		return route.Invalid("%d endpoints are shown as %s: give the name or the real URL of the one to remove", len(urls), endpoint.URL)
	}
	g.Remove(endpoint)
	return nil
}

// headerValues is a JSON string or an array of them.
type headerValues []string

func (v *headerValues) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(v))
	}
	*v = headerValues{""}
	return json.Unmarshal(data, &(*v)[0])
}

// setGroupDefaults replaces the options that every publish to a group starts from.
func (p *publisher) setGroupDefaults(c *route.Call) error {
	var body struct {
		Headers map[string]headerValues `json:"headers"`
		Create  bool                    `json:"create"`
	}
	if err := c.BindBody(&body); err != nil {
		return err
	}
	if body.Headers == nil {
		return route.Invalid("headers must be an object; {} removes the defaults")
	}
	defaults := http.Header{}
	for name, values := range body.Headers {
		if name = http.CanonicalHeaderKey(strings.TrimSpace(name)); !isOption(name) && !slices.Contains(message.BodyHeaders, name) {
			return route.Invalid("%.60q is not a publish option; to deliver that header, put Upstash-Forward- before its name", name)
		}
		defaults[name] = values
	}

	// A trial publish, so that a mistake shows now and not in every later one.
	o, trial := newOptions(defaults), newDraft(c, nil)
	read(o, "Upstash-Header-Forward", new(bool), parseBool)
	if err := cmp.Or(o.refuse(scheduleOptions, "a group does not take this option"), p.applyOptions(o, trial), o.readMerging(trial)); err != nil {
		return err
	}
	return updateGroup(c, func(g *groups.Group) error {
		if !g.Exists() && !body.Create {
			return redisx.ErrNotFound
		}
		g.Defaults = defaults
		return nil
	})
}
