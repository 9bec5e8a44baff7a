package webhooks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// OperationalEventTypes are those that the Operator's endpoints may subscribe to.
var OperationalEventTypes = []string{
	"endpoint.created", "endpoint.updated", "endpoint.deleted", "endpoint.enabled", "endpoint.disabled",
	"message.attempt.failing", "message.attempt.exhausted", "message.attempt.recovered",
}

// NewEndpoint is what an endpoint is created from.
type NewEndpoint struct {
	EndpointSettings
	// Secret is one to import, or empty for a random one.
	Secret  string
	Headers map[string]string
}

// GetEndpoint returns an endpoint by its id or uid, which every operation takes alike.
func GetEndpoint(ctx context.Context, caller Caller, customer, endpoint string) (*Endpoint, error) {
	_, e, err := caller.endpoint(ctx, customer, endpoint, toView)
	if err != nil {
		return nil, err
	}
	return caller.shown(e), nil
}

// ListEndpoints returns a customer's endpoints, newest first.
func ListEndpoints(ctx context.Context, caller Caller, customer string, paging Paging) (Page[*Endpoint], error) {
	_, endpoints, err := caller.endpoints(ctx, customer, toView)
	if err != nil {
		return Page[*Endpoint]{}, err
	}
	id := func(e *Endpoint) string { return e.ID }
	page, err := pageOf(paging, Descending, id, func(s span) ([]*Endpoint, error) { return within(s, endpoints, id), nil })
	for i, e := range page.Items {
		page.Items[i] = caller.shown(e)
	}
	return page, err
}

// shown returns a copy of e without what the caller may not see, or must ask for.
func (c Caller) shown(e *Endpoint) *Endpoint {
	e = e.clone()
	e.URL, e.Secret, e.OldSecrets, e.Headers = c.shownURL(e.URL), nil, nil, nil
	return e
}

// shownURL hides a URL's password from a caller who may not see secrets.
func (c Caller) shownURL(url string) string {
	if c.require(toViewSecret) != nil {
		return message.RedactURL(url)
	}
	return url
}

// CreateEndpoint adds an endpoint to a customer.
func CreateEndpoint(ctx context.Context, caller Caller, customer string, endpoint NewEndpoint) (*Endpoint, error) {
	var created *Endpoint
	err := caller.revise(ctx, customer, toManageEndpoint, func(r *revision) (err error) {
		created, err = caller.addEndpoint(ctx, r, endpoint)
		return err
	})
	if err != nil {
		return nil, err
	}
	return caller.shown(created), nil
}

func (c Caller) addEndpoint(ctx context.Context, r *revision, given NewEndpoint) (_ *Endpoint, err error) {
	e := &Endpoint{ID: newID(endpointPrefix), Customer: r.after.customer.ID, CreatedAt: r.now, UpdatedAt: r.now}
	if given.Secret != "" {
		if err := c.require(toManageSecret); err != nil {
			return nil, err
		}
	}
	if e.Secret, err = secretFrom("secret", given.Secret); err != nil {
		return nil, err
	} else if err := c.putHeaders(e, given.Headers); err != nil {
		return nil, err
	} else if err := c.applySettings(ctx, r, e, given.EndpointSettings); err != nil {
		return nil, err
	} else if len(r.after.endpoints) >= MaxEndpoints {
		return nil, fmt.Errorf("%w: a customer may have %d endpoints", redisx.ErrLimit, MaxEndpoints)
	}
	r.after.endpoints = append(r.after.endpoints, e)
	r.action, r.target = "endpoint.create", e.auditTarget()
	return e, nil
}

// PutEndpoint replaces an endpoint's settings, or creates it. If it is named by its uid
// and settings have none, it keeps or gets that uid.
func PutEndpoint(ctx context.Context, caller Caller, customer, endpoint string, settings EndpointSettings) (e *Endpoint, isNew bool, err error) {
	if settings.UID == "" && !strings.HasPrefix(endpoint, endpointPrefix) {
		settings.UID = endpoint
	}
	err = caller.revise(ctx, customer, toManageEndpoint, func(r *revision) (err error) {
		e, err = findEndpoint(r.after.endpoints, endpoint)
		if isNew = err != nil; isNew {
			e, err = caller.addEndpoint(ctx, r, NewEndpoint{EndpointSettings: settings})
			return err
		}
		err = caller.applySettings(ctx, r, e, settings)
		e.UpdatedAt, r.action, r.target = r.now, "endpoint.update", e.auditTarget()
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return caller.shown(e), isNew, nil
}

// UpdateEndpoint applies change, which may be called more than once.
func UpdateEndpoint(ctx context.Context, caller Caller, customer, endpoint string, change func(*EndpointSettings) error) (*Endpoint, error) {
	return caller.reviseEndpoint(ctx, customer, endpoint, toManageEndpoint, "endpoint.update", func(r *revision, e *Endpoint) error {
		settings := e.clone().EndpointSettings
		if err := change(&settings); err != nil {
			return err
		}
		return caller.applySettings(ctx, r, e, settings)
	})
}

// DeleteEndpoint removes an endpoint. Its waiting deliveries are dropped as they fall due.
func DeleteEndpoint(ctx context.Context, caller Caller, customer, endpoint string) error {
	_, err := caller.reviseEndpoint(ctx, customer, endpoint, toManageEndpoint, "endpoint.delete", func(r *revision, e *Endpoint) error {
		r.after.endpoints = slices.DeleteFunc(r.after.endpoints, func(other *Endpoint) bool { return other == e })
		return nil
	})
	return err
}

// reviseEndpoint is revise for one endpoint, which it returns as shown.
func (c Caller) reviseEndpoint(ctx context.Context, customer, endpoint string, n need, action string, change func(*revision, *Endpoint) error) (*Endpoint, error) {
	var e *Endpoint
	err := c.revise(ctx, customer, n, func(r *revision) (err error) {
		if e, err = findEndpoint(r.after.endpoints, endpoint); err != nil {
			return err
		}
		err = change(r, e)
		e.UpdatedAt, r.action, r.target = r.now, action, e.auditTarget()
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.shown(e), nil
}

// auditTarget names only the URL's host, since a path or a query may hold a credential.
func (e *Endpoint) auditTarget() string {
	url, _ := message.ParseDestination(e.URL)
	return (&Customer{ID: e.Customer}).auditTarget() + " " + e.ID + " " + url.Host
}

// applySettings gives e new settings. A URL or an event type that it has already is
// not judged again, so an endpoint can always be disabled or described.
func (c Caller) applySettings(ctx context.Context, r *revision, e *Endpoint, s EndpointSettings) (err error) {
	if s.URL, err = c.checkURL(e, s.URL); err != nil {
		return err
	}
	err = cmp.Or(checkUID(s.UID, endpointPrefix), checkDescription(s.Description), checkThrottleRate(s.ThrottleRate), checkMetadata(s.Metadata),
		channelWord.checkList("channels", &s.Channels, MaxChannels), uidWord.checkList("eventTypes", &s.EventTypes, MaxEventTypes))
	if err != nil {
		return err
	} else if s.Channels != nil && e.Customer == Operator {
		return invalidf("channels", "operational webhooks have no channels")
	} else if err := c.checkSubscriptions(ctx, e, s.EventTypes); err != nil {
		return err
	} else if other, _ := findEndpoint(r.after.endpoints, s.UID); other != nil && other != e {
		return apps.Errorf(apps.Conflict, "another of the customer's endpoints has this uid")
	}
	if s.Disabled != e.Disabled { // as lua/swap_customers.lua will, for the reply's sake
		e.Health.DisabledBy, e.Health.DisabledAt = DisabledByHand, r.now.UnixMilli()
		if !s.Disabled {
			e.Health.DisabledBy, e.Health.DisabledAt, e.Health.FailingSince = "", 0, 0
		}
	}
	if s.URL != e.URL {
		e.Health.FailingSince = 0
	}
	e.EndpointSettings = s
	return nil
}

// checkURL returns the URL to store. The present one may be given as it is shown.
func (c Caller) checkURL(e *Endpoint, text string) (url string, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", invalidf("url", "is required")
	} else if text == e.URL || text == message.RedactURL(e.URL) {
		return e.URL, nil
	}
	parse := c.ParseEndpointURL
	if e.Customer == Operator {
		parse = c.ParseURL
	}
	if url, err = parse(text); err == nil && len(url) > MaxURLBytes {
		err = fmt.Errorf("may have %d bytes", MaxURLBytes)
	}
	if err = cmp.Or(c.RefuseTokenIn(text), err); err != nil {
		return "", invalidf("url", "%v", err)
	}
	return url, nil
}

func (c Caller) checkSubscriptions(ctx context.Context, e *Endpoint, names []string) error {
	if len(strings.Join(names, "")) > MaxFilterBytes {
		return invalidf("eventTypes", "the names may have %d bytes in all; leave it out to get every type", MaxFilterBytes)
	}
	added := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(e.EventTypes, name) })
	if e.Customer == Operator {
		for _, name := range added {
			if !slices.Contains(OperationalEventTypes, name) {
				return invalidf("eventTypes", "%s is not one of %s", name, strings.Join(OperationalEventTypes, ", "))
			}
		}
		return nil
	}
	for some := range slices.Chunk(added, eventTypesPerRead) {
		types, err := readEventTypes(ctx, c.App, some)
		if err != nil {
			return err
		}
		for _, name := range some {
			if t := types[name]; t == nil || !c.sees(t) {
				return invalidf("eventTypes", "there is no event type %s", name)
			} else if t.Archived {
				return invalidf("eventTypes", "the event type %s is archived", name)
			}
		}
	}
	return nil
}
