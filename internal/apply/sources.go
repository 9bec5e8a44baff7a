package apply

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/sources"
)

func (a *app) sourceKind(entries []*manifest.Source) *kind {
	stored := map[string]*sources.Source{}
	check := func(s *manifest.Source, r *report) (any, step) { return a.checkSource(s, stored[s.Name], r) }
	return &kind{
		section: "sources", noun: sources.Kind, nameKey: "name", limit: sources.MaxSources,
		declared: declare(entries, func(s *manifest.Source) *string { return &s.Name }, check),
		load: func(ctx context.Context) (map[string]*thing, error) {
			things := map[string]*thing{}
			return things, sources.Export(ctx, a.App, func(s *sources.Source) error {
				entry, secrets := describeSource(s)
				stored[s.Name] = s
				things[s.Name] = &thing{created: s.CreatedAt, uses: usesIn(manifest.Values(entry)), describe: described(entry, secrets...)}
				return nil
			})
		},
		remove: func(ctx context.Context, name string) error { return sources.Delete(ctx, a.Caller, name) },
	}
}

func describeSource(s *sources.Source) (entry *manifest.Source, secrets []string) {
	entry = &manifest.Source{
		Name: s.Name, Provider: s.Provider, Secrets: slices.Clone(s.Secrets), VerifyToken: s.VerifyToken,
		RateLimit: textIf(s.RateLimit != 0, strconv.Itoa(s.RateLimit)),
	}
	if s.HMAC != nil {
		entry.HMAC = manifest.HMAC(*s.HMAC)
	}
	secrets = []string{"verifyToken"}
	for i := range s.Secrets {
		secrets = append(secrets, manifest.Join("secrets", strconv.Itoa(i)))
	}
	for i, route := range s.Routes {
		entry.Routes = append(entry.Routes, manifest.Route{
			Events: slices.Clone(route.Events), When: route.When, Destination: route.Destination, Options: manifest.OptionsOf(route.Headers),
		})
		secrets = append(secrets, secretOptions(manifest.Join("routes", strconv.Itoa(i)), route.Headers, route.Redaction)...)
	}
	return entry, secrets
}

func (a *app) checkSource(entry *manifest.Source, old *sources.Source, r *report) (any, step) {
	r.add("name", message.CheckName(entry.Name))
	spec := sources.Spec{
		Provider: strings.TrimSpace(entry.Provider), Secrets: entry.Secrets,
		RateLimit: r.integer("rateLimit", entry.RateLimit, 0, message.MaxLaneLimit),
	}
	if entry.VerifyToken != "" {
		spec.VerifyToken = &entry.VerifyToken
	}
	if entry.HMAC != (manifest.HMAC{}) {
		spec.HMAC = new(providers.HMAC(entry.HMAC))
	}
	source, err := sources.PreviewProvider(entry.Name, old, &spec)
	r.add("", err)

	for i, declared := range entry.Routes {
		path := manifest.Join("routes", strconv.Itoa(i))
		route := sources.Route{Events: declared.Events, When: declared.When, Destination: declared.Destination}
		r.options(path, &declared.Options, func(header http.Header) error {
			route.Headers = header
			return source.PreviewRoute(a.Caller, &route, a.groups, a.options.Route)
		})
		spec.Routes = append(spec.Routes, route)
	}
	source.Routes = spec.Routes
	r.add("", source.CheckSize())

	stored, _ := describeSource(source)
	return stored, func(ctx context.Context) error {
		_, err := sources.Put(ctx, a.Caller, entry.Name, spec, a.options.Route)
		return err
	}
}
