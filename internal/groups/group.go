package groups

import (
	"net/http"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// Group is a named list of endpoints. Publishing to it makes a message for each.
type Group struct {
	Name      string     `msgpack:"n"`
	Endpoints []Endpoint `msgpack:"e"`
	// Defaults are publish options, as headers.
	Defaults  http.Header `msgpack:"h,omitempty"`
	CreatedAt time.Time   `msgpack:"c"`
	UpdatedAt time.Time   `msgpack:"u"`
}

// Endpoint is a member of a Group. Its name is optional.
type Endpoint struct {
	URL  string `msgpack:"u"`
	Name string `msgpack:"n,omitempty"`
}

func (e Endpoint) isSame(other Endpoint) bool {
	return e.URL == other.URL || (e.Name != "" && e.Name == other.Name)
}

// Add appends an endpoint, or puts it in the place of one with its URL or name.
func (g *Group) Add(endpoint Endpoint) {
	place := slices.IndexFunc(g.Endpoints, endpoint.isSame)
	if place < 0 {
		place = len(g.Endpoints)
	}
	g.Remove(endpoint)
	g.Endpoints = slices.Insert(g.Endpoints, place, endpoint)
}

// Remove drops the endpoints that have endpoint's URL or its name.
func (g *Group) Remove(endpoint Endpoint) {
	g.Endpoints = slices.DeleteFunc(g.Endpoints, endpoint.isSame)
}

// Exists reports whether the group has anything to keep.
func (g *Group) Exists() bool {
	return len(g.Endpoints) > 0 || len(g.Defaults) > 0
}

// unmask returns the URLs of the endpoints that are shown as url.
func (g *Group) unmask(url string) (urls []string) {
	for _, endpoint := range g.Endpoints {
		if message.RedactURL(endpoint.URL) == url {
			urls = append(urls, endpoint.URL)
		}
	}
	return urls
}

// FanOut returns a copy of d for each endpoint. The copies share its body.
func (g *Group) FanOut(d *message.Draft) []*message.Draft {
	drafts := make([]*message.Draft, len(g.Endpoints))
	for i, endpoint := range g.Endpoints {
		one := *d
		one.URL, one.Group, one.Endpoint = endpoint.URL, g.Name, endpoint.Name
		drafts[i] = &one
	}
	return drafts
}
