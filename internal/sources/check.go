package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// setProvider takes all of a spec but its routes.
func (s *Source) setProvider(spec *Spec) error {
	provider, isKnown := providers.Named(spec.Provider)
	if !isKnown {
		return apps.InvalidField("provider", fmt.Errorf("%.40q is not one of %s", spec.Provider, strings.Join(providers.Names(), ", ")))
	}
	if spec.RateLimit < 0 || spec.RateLimit > message.MaxLaneLimit {
		return apps.InvalidField("rateLimit", fmt.Errorf("it must be from 1 to %d events a second", message.MaxLaneLimit))
	}
	settings := providers.Settings{Secrets: spec.Secrets, HMAC: spec.HMAC}
	if spec.Secrets == nil && provider.TakesSecrets() {
		settings.Secrets = s.Secrets
	}
	if spec.VerifyToken != nil {
		settings.VerifyToken = *spec.VerifyToken
	} else if provider.TakesVerifyToken {
		settings.VerifyToken = s.VerifyToken
	}
	settings = settings.Clean()
	s.Provider, s.Secrets, s.VerifyToken, s.HMAC, s.RateLimit = provider.Name, settings.Secrets, settings.VerifyToken, settings.HMAC, spec.RateLimit
	return apps.InvalidField("", provider.Check(settings))
}

func (s *Source) settings() providers.Settings {
	return providers.Settings{Secrets: s.Secrets, VerifyToken: s.VerifyToken, HMAC: s.HMAC}
}

func trimmed(texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, strings.TrimSpace(text))
	}
	return all
}

func (s *Source) setRoutes(ctx context.Context, caller *apps.Caller, routes []Route, options OptionReader) error {
	if len(routes) > MaxRoutes {
		return apps.InvalidField("routes", fmt.Errorf("a source may have %d", MaxRoutes))
	}
	routes = slices.Clone(routes)
	for i := range routes {
		route := &routes[i]
		route.tidy()
		err := cmp.Or(route.unmask(s.Routes), route.checkEvents(s.Provider))
		if err == nil {
			err = route.check(caller, options, func(d *message.Draft) (*groups.Group, error) {
				return groups.Address(ctx, caller, d, route.Destination)
			})
		}
		if errors.As(err, new(*apps.Error)) || errors.Is(err, redisx.ErrNotFound) {
			return apps.InvalidField(fmt.Sprint("route ", i+1), err)
		} else if err != nil {
			return err
		}
	}
	s.Routes = routes
	return nil
}

func (r *Route) tidy() {
	headers := http.Header{}
	for name, values := range r.Headers {
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		headers[name] = append(headers[name], values...)
	}
	*r = Route{Events: trimmed(r.Events), When: strings.TrimSpace(r.When), Destination: strings.TrimSpace(r.Destination), Headers: headers}
}

// unmask puts back what was hidden when the route was shown. It takes that only from old
// routes with the same destination, so that a secret cannot be sent somewhere else.
func (r *Route) unmask(old []Route) (err error) {
	shownAs := message.RedactURL(r.Destination)
	old = slices.DeleteFunc(slices.Clone(old), func(o Route) bool { return message.RedactURL(o.Destination) != shownAs })
	// restore needs the old routes that are shown with a value to agree on what it stands for.
	restore := func(field, shown string, values func(Route) []string) string {
		var found []string
		for _, o := range old {
			if i := slices.Index(values(o.masked()), shown); i >= 0 {
				found = append(found, values(o)[i])
			}
		}
		if found = slices.Compact(found); len(found) == 1 {
			return found[0]
		}
		err = apps.InvalidField(field, fmt.Errorf("it has %s in place of a secret: give the real value", destination.Masked))
		return shown
	}
	if message.IsMasked(r.Destination) {
		r.Destination = restore("destination", r.Destination, func(o Route) []string { return []string{o.Destination} })
	}
	for name, values := range r.Headers {
		for i, value := range values {
			if value == destination.Masked || message.IsMasked(value) {
				values[i] = restore(name, value, func(o Route) []string { return o.Headers[name] })
			}
		}
	}
	return err
}

func (r *Route) checkEvents(providerName string) error {
	if len(r.Events) > MaxPatterns || slices.ContainsFunc(r.Events, func(pattern string) bool { return pattern == "" || len(pattern) > providers.MaxNameBytes }) {
		return apps.InvalidField("events", fmt.Errorf("it may list %d patterns, each of 1 to %d bytes", MaxPatterns, providers.MaxNameBytes))
	}
	needsType := func(pattern string) bool { return !matchesType(pattern, "") }
	if provider, _ := providers.Named(providerName); !provider.HasEventTypes() && slices.ContainsFunc(r.Events, needsType) {
		return apps.InvalidField("events", fmt.Errorf("events of the provider %s have no type: leave it out, and choose them with when", providerName))
	}
	return nil
}

// check makes a trial message, so that a mistake shows now and not with every event. It
// also puts the destination in its stored form.
func (r *Route) check(caller *apps.Caller, options OptionReader, address func(*message.Draft) (*groups.Group, error)) error {
	if r.When != "" {
		if _, err := loadCondition(r.When); err != nil {
			return apps.InvalidField("when", err)
		}
	}
	trial := caller.NewDraft(nil)
	group, err := address(trial)
	if err != nil {
		return err
	}
	if _, err := groups.Messages(group, trial); err != nil {
		return err
	}
	if err := cmp.Or(options(trial, r.Headers, defaultsOf(group)), queue.CheckContent(caller, &trial.Content)); err != nil {
		return err
	}
	r.Destination, r.Redaction = cmp.Or(trial.Group, trial.URL), trial.Redaction
	return nil
}
