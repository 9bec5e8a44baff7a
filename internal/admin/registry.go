package admin

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// Options are what a node's environment adds to the registry.
type Options struct {
	// Tokens is HTTP_TOKENS, and Seeds has the first keys of each of its apps.
	Tokens auth.Keyring
	Seeds  map[string]apps.Keys
	// AdminToken is nil without ADMIN_TOKEN.
	AdminToken *auth.Token
	Log        *slog.Logger
}

// Registry is one node's copy of the apps and tokens, those of its environment included.
type Registry struct {
	options Options
	store   *apps.Store

	refreshing, serving sharedCall
	writing             chan struct{} // holds a value throughout a change
	used                usedTokens

	mu sync.RWMutex
	// version is the id of the last change that the copy has.
	version  string
	records  records
	apps     map[string]App
	byID     map[string]*entry
	byApp    map[string]map[string]*entry // and then by ID
	unserved map[string]bool              // apps whose changes the store has yet to follow

	servingMu sync.Mutex
	served    map[string]string // each app's incarnation
	watchers  []func(App, *apps.App)
}

// entry is a token that this node accepts.
type entry struct {
	Token
	token   *auth.Token
	revoke  func()
	notedAt atomic.Int64 // when its use was last noted, in Unix seconds
}

var registries apps.Shared[Registry]

// Open reads the store's registry, and has the store serve its apps. Run keeps both up to date.
func Open(ctx context.Context, store *apps.Store, options Options) (*Registry, error) {
	r := registries.Of(store)
	*r = Registry{
		options: options, store: store, writing: make(chan struct{}, 1),
		records: records{}, apps: map[string]App{}, byID: map[string]*entry{}, byApp: map[string]map[string]*entry{},
		unserved: map[string]bool{}, served: map[string]string{},
	}
	r.refreshing.work, r.serving.work = r.refresh, r.serve
	store.ConfirmWith(r.exists)
	for _, name := range options.Tokens.Apps() {
		r.setApp(name, App{})
	}
	for _, token := range options.Tokens.Tokens() {
		r.addFromEnvironment(token)
	}
	if options.AdminToken != nil {
		r.addFromEnvironment(options.AdminToken)
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	return r, r.serve(ctx)
}

// Of returns the registry that Open has made for a store.
func Of(store *apps.Store) *Registry {
	return registries.Of(store)
}

// HasAdmin reports whether this node has an ADMIN_TOKEN.
func (r *Registry) HasAdmin() bool {
	return r != nil && r.options.AdminToken != nil
}

// App returns the app with exactly that name.
func (r *Registry) App(name string) (App, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	app, found := r.apps[name]
	return app, found
}

// Apps returns every app, ordered by name.
func (r *Registry) Apps() []App {
	r.mu.RLock()
	all := slices.Collect(maps.Values(r.apps))
	r.mu.RUnlock()
	slices.SortFunc(all, func(a, b App) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Tokens returns an app's tokens, oldest first, without their last use.
func (r *Registry) Tokens(app string) []Token {
	r.mu.RLock()
	all := make([]Token, 0, len(r.byApp[app]))
	for _, e := range r.byApp[app] {
		all = append(all, e.Token)
	}
	r.mu.RUnlock()
	slices.SortFunc(all, compareTokens)
	return all
}

// Lookup returns the token that has secret, even if it has expired. Only a secret
// that may be too new for this node costs a round trip, which it shares with others.
func (r *Registry) Lookup(ctx context.Context, secret string) (*auth.Token, bool) {
	hash := auth.HashOf(secret)
	id := hash.ID()
	e := r.entry(id)
	if e == nil && auth.LooksGenerated(secret) && r.refreshing.do(ctx) == nil {
		e = r.entry(id)
	}
	if e == nil || subtle.ConstantTimeCompare(e.Hash[:], hash[:]) != 1 {
		return nil, false
	}
	r.noteUse(e)
	return e.token, true
}

// WithID returns the token that has an ID, if it still works.
func (r *Registry) WithID(ctx context.Context, id string) (*auth.Token, bool) {
	e := r.entry(id)
	if e == nil && id != "" && r.refreshing.do(ctx) == nil {
		e = r.entry(id)
	}
	if e == nil || e.Expired() {
		return nil, false
	}
	return e.token, true
}

// NoteUse counts a use of a token that Lookup has not seen, such as a console session's.
func (r *Registry) NoteUse(token *auth.Token) {
	if e := r.entry(token.ID()); e != nil {
		r.noteUse(e)
	}
}

func (r *Registry) entry(id string) *entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byID[id]
}

// apply brings the copy to a version. Unless changed is the whole registry, records
// that it lacks stay.
func (r *Registry) apply(version string, changed records, isWhole bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isWhole {
		for field := range r.records {
			if _, kept := changed[field]; !kept {
				changed[field] = ""
			}
		}
	}
	for field, record := range changed {
		if record == r.records[field] {
			continue
		}
		if r.records[field] = record; record == "" {
			delete(r.records, field)
		}
		if name, isApp := strings.CutPrefix(field, appField); isApp {
			r.setApp(name, decode[App](r, field, record))
		} else if id, isToken := strings.CutPrefix(field, tokenField); isToken {
			r.setToken(id, decode[Token](r, field, record))
		}
	}
	r.version = version
}

// decode returns zero for a record that is removed or damaged.
func decode[T any](r *Registry, field, record string) (zero T) {
	var value T
	if record != "" && r.store.Server().Readable("the registry's", field, record, &value) {
		return value
	}
	return zero
}

// setApp needs the mutex held.
func (r *Registry) setApp(name string, app App) {
	app.Name, app.State = name, cmp.Or(app.State, Active)
	_, app.FromEnvironment = r.options.Seeds[name]
	if app.Registered || app.FromEnvironment {
		r.apps[name] = app
	} else {
		delete(r.apps, name)
	}
	r.unserved[name] = true
}

// setToken needs the mutex held. The environment has the last word on its own tokens.
func (r *Registry) setToken(id string, t Token) {
	if old := r.byID[id]; old != nil && old.FromEnvironment {
		return
	} else if old != nil {
		old.revoke()
		delete(r.byID, id)
		if delete(r.byApp[old.App], id); len(r.byApp[old.App]) == 0 {
			delete(r.byApp, old.App)
		}
	}
	if t.App == "" {
		return
	}
	token, err := auth.ParseScopes(t.Scopes)
	if err != nil {
		r.options.Log.Error("a token has scopes that this duepost does not know, and is refused", "app", t.App, "token", id, "error", err)
		return
	}
	t.ID = id
	e := &entry{Token: t}
	token.App, token.Name, token.ExpiresAt = t.App, t.Name, t.ExpiresAt
	e.token, e.revoke = auth.Issued(token, t.Hash)
	r.add(e)
}

func (r *Registry) addFromEnvironment(t *auth.Token) {
	r.add(&entry{token: t, Token: Token{ID: t.ID(), App: t.App, Name: t.Name, Hash: t.Hash(), Scopes: t.ScopeNames(), FromEnvironment: true}})
}

func (r *Registry) add(e *entry) {
	if r.byApp[e.App] == nil {
		r.byApp[e.App] = map[string]*entry{}
	}
	r.byID[e.ID], r.byApp[e.App][e.ID] = e, e
}

// change writes the records that decide makes from the latest registry. It calls
// decide again if another node got there first, and returns once this node has the change.
func (r *Registry) change(ctx context.Context, decide func(records) error) error {
	select {
	case r.writing <- struct{}{}:
		defer func() { <-r.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		if err := r.refreshing.do(ctx); err != nil {
			return err
		}
		version, changed := r.currentVersion(), records{}
		if err := decide(changed); err != nil || len(changed) == 0 {
			return err
		}
		err := r.store.Server().RunRejectable(ctx, changeRegistryScript, map[string]any{"version": version, "records": changed}, nil)
		if err == nil {
			_ = r.Refresh(ctx) // the change is made, and Run catches up with it
		}
		if !errors.Is(err, redisx.ErrChanged) {
			return err
		}
	}
}

func (r *Registry) currentVersion() string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.version
}

// now is as exact as the API's times.
func now() time.Time {
	return time.UnixMilli(time.Now().UnixMilli())
}
