package qstash

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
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
	redaction = c.Hidden(redaction)
	key, err := c.RedactionKey(c.Ctx())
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

func listGroups(c *route.Call) error {
	return route.StreamList(c, route.Each(groups.List(c.Ctx(), c.App)), renderGroup)
}

func getGroup(c *route.Call) error {
	group, err := groups.Find(c.Ctx(), c.App, c.Param("group"))
	return route.One(c, group, err, renderGroup)
}

func deleteGroup(c *route.Call) error {
	return c.Done(groups.Delete(c.Ctx(), c.Caller, c.Param("group")))
}

func changeEndpoints(change func(context.Context, *apps.Caller, string, ...groups.Endpoint) error) route.Handler {
	return func(c *route.Call) error {
		var body struct {
			Endpoints []endpointJSON `json:"endpoints"`
		}
		if err := c.BindBody(&body); err != nil {
			return err
		}
		endpoints := make([]groups.Endpoint, len(body.Endpoints))
		for i, endpoint := range body.Endpoints {
			endpoints[i] = groups.Endpoint(endpoint)
		}
		return c.Done(change(c.Ctx(), c.Caller, c.Param("group"), endpoints...))
	}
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
func setGroupDefaults(c *route.Call) error {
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

	checked, err := keepOldSignature(c, defaults)
	if err != nil {
		return err
	}

	// A trial publish, so that a mistake shows now and not in every later one.
	o, trial := newOptions(checked), c.NewDraft(nil)
	read(o, "Upstash-Header-Forward", new(bool), ParseBool)
	if err := cmp.Or(o.refuse(scheduleOptions, "a group does not take this option"), applyOptions(c, o, trial), o.readMerging(trial)); err != nil {
		return err
	}
	return c.Done(groups.SetDefaults(c.Ctx(), c.Caller, c.Param("group"), defaults, body.Create))
}
