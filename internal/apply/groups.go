package apply

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

const groupSection = "groups"

func (a *app) groupKind(entries []*manifest.Group) *kind {
	return &kind{
		section: groupSection, noun: "group", nameKey: "name", limit: message.MaxGroups,
		declared: declare(entries, func(g *manifest.Group) *string { return &g.Name }, a.checkGroup),
		load:     a.loadGroups,
		remove:   func(ctx context.Context, name string) error { return groups.Delete(ctx, a.Caller, name) },
	}
}

func (a *app) loadGroups(ctx context.Context) (map[string]*thing, error) {
	all, err := groups.List(ctx, a.App)
	things := map[string]*thing{}
	a.groups = groups.Planned{}
	for _, g := range all {
		trial := a.NewDraft(nil)
		_ = a.options.Route(trial, nil, g.Defaults) // it reads what is redacted before it can fail
		a.groups[g.Name] = g
		things[g.Name] = &thing{created: g.CreatedAt, describe: described(describeGroup(g), secretOptions("defaults", g.Defaults, trial.Redaction)...)}
	}
	return things, err
}

func describeGroup(g *groups.Group) *manifest.Group {
	entry := &manifest.Group{Name: g.Name, Defaults: manifest.OptionsOf(g.Defaults)}
	for _, endpoint := range g.Endpoints {
		entry.Endpoints = append(entry.Endpoints, manifest.Endpoint(endpoint))
	}
	return entry
}

func (a *app) checkGroup(entry *manifest.Group, r *report) (any, step) {
	r.add("name", message.CheckName(entry.Name))
	g, old := &groups.Group{Name: entry.Name}, cmp.Or(a.groups[entry.Name], &groups.Group{})
	seen := map[groups.Endpoint]bool{}
	for i, declared := range entry.Endpoints {
		path, name := manifest.Join("endpoints", strconv.Itoa(i)), strings.TrimSpace(declared.Name)
		url, err := a.ParseURL(strings.TrimSpace(declared.URL))
		r.add(manifest.Join(path, "url"), cmp.Or(err, a.RefuseTokenIn(url)))
		r.add(manifest.Join(path, "name"), message.CheckKey(name))
		if (url != "" && seen[groups.Endpoint{URL: url}]) || (name != "" && seen[groups.Endpoint{Name: name}]) {
			r.addf(path, "an earlier endpoint has the same url or name")
		}
		seen[groups.Endpoint{URL: url}], seen[groups.Endpoint{Name: name}] = true, true
		g.Endpoints = append(g.Endpoints, groups.Endpoint{URL: url, Name: name})
	}
	g.Defaults = r.options("defaults", &entry.Defaults, func(header http.Header) error {
		return a.options.Defaults(a.NewDraft(nil), header, old.Defaults)
	})
	if !r.failed && !g.Exists() {
		r.addf("", "a group needs endpoints or defaults")
	}
	r.add("", g.CheckSize())
	a.groups[g.Name] = g
	return describeGroup(g), func(ctx context.Context) error { return groups.Replace(ctx, a.Caller, g) }
}

// usesIn returns the record keys of the groups and queues that an entry delivers to.
func usesIn(values map[string]string) (keys []string) {
	for path, text := range values {
		switch text = strings.TrimSpace(text); strings.TrimPrefix(path, route.FindString(path)) {
		case "destination", ".destination":
			keys = append(keys, recordKey(groupSection, groups.NameIn(text)))
		case "queue", ".queue":
			keys = append(keys, recordKey(queueSection, text))
		}
	}
	return keys
}
