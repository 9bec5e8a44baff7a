package apps

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

// Options say where the store is and whose data it holds.
type Options struct {
	URL        string
	AllowNoAOF bool
	// MinReplicas must confirm a publish. Nil means one if the app's primary has
	// or has had replicas, and none otherwise. Zero makes the store forget them.
	MinReplicas *int
	// Stated and CacheStated stand in for what the servers hide.
	Stated, CacheStated redisx.Stated
	// Apps maps each app to the keys it gets if the store has none for it. Those
	// left out are made at random. If it is nil, all that the store holds are opened.
	Apps map[string]Keys
	// CacheURL, if set, locates the instance that may evict. It is called on first use.
	CacheURL func(context.Context) (string, error)
	Database DatabaseOptions
	Log      *slog.Logger
}

// Store is a connection to Redis, shared by the apps it holds.
type Store struct {
	pool        *redisx.Pool
	allowNoAOF  bool
	minReplicas *int
	stated      redisx.Stated
	log         *slog.Logger
	cache       cache
	attachment  attachment
	shared      sync.Map // by *Shared
	jobs        sync.Map // by Notice
	jobSlots    sync.Map // by primary

	server        *App
	serverNotices atomic.Pointer[func(notice string)]

	changing sync.Mutex // held throughout Add and Remove
	mu       sync.RWMutex
	apps     map[string]*App
	sorted   []*App // replaced, never changed

	// Filling signals that much has been published since the last sweep.
	Filling        chan struct{}
	writeAllowance atomic.Int64
}

// Open connects, refuses a server that could lose messages, and sets up each app.
func Open(ctx context.Context, options Options, libraries ...bundle.Library) (*Store, error) {
	client, err := redisx.Dial(ctx, options.URL)
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	newest := redisx.Format
	if options.Database.URL != "" || options.Database.Unchecked {
		newest = redisx.FormatWithDatabase
	}
	pool, err := redisx.NewPool(client, options.Log, newest, append(libraries, Library)...)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	s := &Store{
		pool: pool, allowNoAOF: options.AllowNoAOF, log: options.Log, apps: map[string]*App{},
		minReplicas: options.MinReplicas, stated: options.Stated,
		Filling: make(chan struct{}, 1),
		cache:   cache{url: options.CacheURL, stated: options.CacheStated, outage: redisx.OutageLog{Log: options.Log.With("instance", "cache")}},
	}
	pool.OnFull, pool.OnNotice = func() { loop.Wake(s.Filling) }, s.receive
	s.server = newServer(s)
	if err := s.open(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, options Options) error {
	primary, err := s.server.Primary(ctx)
	if err != nil {
		return fmt.Errorf("REDIS_URL: cannot reach the store: %w", err)
	}
	if _, _, err := s.checkPrimary(ctx, primary, serverName); err != nil || options.Database.Unchecked {
		return err
	}
	if options.Apps == nil {
		if options.Apps, err = s.discoverApps(ctx); err != nil {
			return err
		}
	}
	if err := s.attach(ctx, options.Database, slices.Collect(maps.Keys(options.Apps))); err != nil {
		return err
	}
	return s.add(ctx, options.Apps, s.server)
}

// Add sets up apps, each with the keys it gets if the store has none for it, and has
// this node serve them. Those that it serves already are left as they are. A primary
// that fails keeps only its own apps from being added.
func (s *Store) Add(ctx context.Context, seeds map[string]Keys) error {
	return s.add(ctx, seeds)
}

// add also sets up keyspaces that are not served as apps.
func (s *Store) add(ctx context.Context, seeds map[string]Keys, others ...*App) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	var added []*App
	for _, name := range slices.Sorted(maps.Keys(seeds)) {
		if s.App(name) == nil {
			added = append(added, newApp(s, name, seeds[name]))
		}
	}
	placed, err := byPrimary(ctx, slices.Concat(added, others))
	if err != nil {
		return fmt.Errorf("REDIS_URL: cannot reach the store: %w", err)
	}
	inherited, err := s.inheritNames(ctx, added)
	if err != nil {
		return err
	}
	defer inherited()
	for primary, apps := range placed {
		if failure := s.start(ctx, primary, apps); failure != nil {
			err = failure
		} else {
			s.serve(ctx, slices.DeleteFunc(apps, func(a *App) bool { return slices.Contains(others, a) }))
		}
	}
	return err
}

func (s *Store) serve(ctx context.Context, added []*App) {
	channels := make([]string, len(added))
	s.mu.Lock()
	for i, app := range added {
		s.apps[app.Name()], channels[i] = app, app.channel()
	}
	s.sorted = slices.Concat(s.sorted, added)
	slices.SortFunc(s.sorted, func(a, b *App) int { return strings.Compare(a.Name(), b.Name()) })
	s.mu.Unlock()
	s.pool.Subscribe(ctx, channels...)
}

// Remove has this node stop serving an app. Attempts that are open go on to their
// end, and the app's data stays in the store.
func (s *Store) Remove(ctx context.Context, name string) {
	s.changing.Lock()
	defer s.changing.Unlock()
	app := s.App(name)
	if app == nil {
		return
	}
	app.removed.Store(true)
	s.mu.Lock()
	delete(s.apps, name)
	s.sorted = slices.DeleteFunc(slices.Clone(s.sorted), (*App).Removed)
	s.mu.Unlock()
	s.pool.Unsubscribe(ctx, app.channel())
}

func (s *Store) discoverApps(ctx context.Context) (map[string]Keys, error) {
	names, err := s.storedApps(ctx)
	found := map[string]Keys{}
	for _, name := range names {
		found[name] = Keys{}
	}
	if err == nil && len(names) == 0 {
		if _, missing := s.server.Do(ctx, "HGET", s.server.Key("meta"), "format").Text(); missing != nil {
			err = errors.New("the store holds no duepost data: check REDIS_URL or DATA_DIR")
		}
	}
	return found, err
}

// EndPolls makes long polls answer now, so that a node can stop. Call it once.
func (s *Store) EndPolls() {
	s.pool.EndPolls()
}

// Close drops the connections. Calls still open fail.
func (s *Store) Close() error {
	s.finishAudits()
	err := errors.Join(s.pool.Close(), s.cache.close())
	if s.Database() != nil {
		err = errors.Join(err, s.Database().Close())
	}
	return err
}

// App returns the app with a name, or nil if this node does not serve it.
func (s *Store) App(name string) *App {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.apps[name]
}

// Apps returns every app, ordered by name. The caller must not change the list.
func (s *Store) Apps() []*App {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.sorted
}

// AppsByPrimary returns the apps on each primary, ordered by name.
func (s *Store) AppsByPrimary(ctx context.Context) (map[redisx.Server][]*App, error) {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	return byPrimary(ctx, s.Apps())
}

func byPrimary(ctx context.Context, apps []*App) (map[redisx.Server][]*App, error) {
	placed := map[redisx.Server][]*App{}
	for _, app := range apps {
		primary, err := app.Primary(ctx)
		if err != nil {
			return nil, err
		}
		placed[primary] = append(placed[primary], app)
	}
	return placed, nil
}

// RunOnEach runs a script that is safe to repeat for apps of one primary, in one round trip.
func (s *Store) RunOnEach(ctx context.Context, script *redisx.Source, apps []*App, input func(*App) any) []redisx.Reply {
	calls := make([]redisx.Call, len(apps))
	for i, app := range apps {
		calls[i] = redisx.Call{Keyspace: app.Keyspace, Input: input(app)}
	}
	return s.pool.RunPipelined(ctx, script, calls)
}

// Probe proves that a key can be set, read and deleted on every primary that has an app
// or, with no apps, on the server's own.
func (s *Store) Probe(ctx context.Context) error {
	placed, err := s.AppsByPrimary(ctx)
	if err != nil {
		return err
	}
	if len(placed) == 0 {
		placed[redisx.Server{}] = []*App{s.server}
	}
	for _, apps := range placed {
		var ok bool
		if err := apps[0].RunScript(ctx, probeScript, nil, &ok); err != nil {
			return err
		} else if !ok {
			return errors.New("the store did not return what was written to it")
		}
	}
	return nil
}
