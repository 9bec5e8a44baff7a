package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// Item is an app's part of the registry, as an export holds it. Times are Unix
// milliseconds, and zero is unknown or never.
type Item struct {
	CreatedAt         int64       `msgpack:"created_at,omitempty"`
	Registered        bool        `msgpack:"registered,omitempty"`
	Suspended         bool        `msgpack:"suspended,omitempty"`
	MessagesPerSecond int64       `msgpack:"messages_per_second,omitempty"`
	StoreBytes        int64       `msgpack:"store_bytes,omitempty"`
	VectorBytes       int64       `msgpack:"vector_bytes,omitempty"`
	Tokens            []TokenItem `msgpack:"tokens,omitempty"`
}

// TokenItem is a token as an export holds it.
type TokenItem struct {
	Name      string    `msgpack:"name"`
	Hash      auth.Hash `msgpack:"hash"`
	Scopes    []string  `msgpack:"scopes"`
	CreatedAt int64     `msgpack:"created_at,omitempty"`
	ExpiresAt int64     `msgpack:"expires_at,omitempty"`
}

// Export returns what the registry and HTTP_TOKENS say of an app, or nil if that is nothing.
func (r *Registry) Export(name string) *Item {
	app, tokens := r.stored(name), r.Tokens(name)
	if app.Name == "" && len(tokens) == 0 {
		return nil
	}
	item := &Item{
		CreatedAt: optionalMilli(app.CreatedAt), Registered: app.Registered, Suspended: app.State == Suspended,
		MessagesPerSecond: app.Quotas.MessagesPerSecond, StoreBytes: app.Quotas.StoreBytes, VectorBytes: app.Quotas.VectorBytes,
	}
	for _, t := range tokens {
		item.Tokens = append(item.Tokens, TokenItem{t.Name, t.Hash, t.Scopes, optionalMilli(t.CreatedAt), optionalMilli(t.ExpiresAt)})
	}
	return item
}

// stored returns an app's record, which outlasts the app's entry in HTTP_TOKENS.
func (r *Registry) stored(name string) App {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return decode[App](r, appField+name, r.records[appField+name])
}

func optionalMilli(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// CheckImport refuses an export's app that could not be registered.
func (r *Registry) CheckImport(name string) error {
	if err := auth.CheckApp(name); err != nil {
		return err
	}
	if r.stored(name).State == Deleting {
		return fmt.Errorf("app %q is being deleted: import it when it is gone, which takes a running server", name)
	}
	return nil
}

// ImportApps registers an export's apps, and has the store serve them. An import
// never lifts a suspension, nor changes a quota that is set here.
func (r *Registry) ImportApps(ctx context.Context, items map[string]Item) error {
	err := changeEach(ctx, r, slices.Sorted(maps.Keys(items)), func(changed records, name string) error {
		if err := r.CheckImport(name); err != nil {
			return err
		}
		item, before := items[name], r.stored(name)
		before.Name, before.State = name, cmp.Or(before.State, Active)
		app := before
		if _, known := r.App(name); !known {
			app.Registered, app.CreatedAt = true, redisx.OptionalTime(item.CreatedAt)
			app.Incarnation = cmp.Or(app.Incarnation, rand.Text())
		}
		app.Registered = app.Registered || item.Registered && r.HasAdmin()
		app.Quotas.MessagesPerSecond = cmp.Or(app.Quotas.MessagesPerSecond, item.MessagesPerSecond)
		app.Quotas.StoreBytes = cmp.Or(app.Quotas.StoreBytes, item.StoreBytes)
		app.Quotas.VectorBytes = cmp.Or(app.Quotas.VectorBytes, item.VectorBytes)
		if item.Suspended {
			app.State = Suspended
		}
		if app != before {
			changed.putApp(app)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.Refresh(ctx)
}

// ImportTokens adds the tokens of apps that ImportApps has registered, and counts by app
// those that it leaves out: any that has ended here and, without an admin who could
// revoke them, all that are new.
func (r *Registry) ImportTokens(ctx context.Context, items map[string]Item) (leftOut map[string]int, err error) {
	var tokens []Token
	for name, item := range items {
		for _, t := range item.Tokens {
			tokens = append(tokens, Token{
				ID: t.Hash.ID(), App: name, Name: cmp.Or(t.Name, "imported"), Hash: t.Hash, Scopes: t.Scopes,
				CreatedAt: redisx.OptionalTime(t.CreatedAt), ExpiresAt: redisx.OptionalTime(t.ExpiresAt),
			})
		}
	}
	err = changeEach(ctx, r, tokens, func(changed records, t Token) error {
		if !r.HasAdmin() || r.entry(t.ID) != nil || r.isReserved(t.ID) {
			return nil
		}
		app, err := r.findToChange(t.App)
		if err != nil {
			return err
		}
		if changed.putToken(t); !app.Registered {
			app.Registered = true
			changed.putApp(app)
		}
		return nil
	})
	if err = cmp.Or(err, r.Refresh(ctx)); err != nil {
		return nil, err
	}
	leftOut = map[string]int{}
	for _, t := range tokens {
		if e := r.entry(t.ID); e == nil || e.App != t.App {
			leftOut[t.App]++
		}
	}
	return leftOut, nil
}

// ReserveEnvironment makes the tokens in HTTP_TOKENS the environment's for good, so
// that taking one out ends it, whatever has been or will be imported.
func (r *Registry) ReserveEnvironment(ctx context.Context) error {
	unreserved := slices.DeleteFunc(r.options.Tokens.Tokens(), func(t *auth.Token) bool { return r.isReserved(t.ID()) })
	return changeEach(ctx, r, unreserved, func(changed records, t *auth.Token) error {
		changed[reservedField+t.ID()] = reserved
		if r.hasRecord(tokenField + t.ID()) {
			changed.removeToken(t.ID())
		}
		return nil
	})
}

func (r *Registry) isReserved(id string) bool {
	return r.hasRecord(reservedField + id)
}

func (r *Registry) hasRecord(field string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.records[field] != ""
}

// changeEach is change for any number of values, a bounded number to a script.
func changeEach[T any](ctx context.Context, r *Registry, values []T, decide func(records, T) error) error {
	const perScript = 250
	for some := range slices.Chunk(values, perScript) {
		err := r.change(ctx, func(changed records) error {
			for _, value := range some {
				if err := decide(changed, value); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
