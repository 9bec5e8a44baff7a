package store

import (
	"context"
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/store/conn"
)

// Vitals are how one Redis server is doing. One that does not answer has only
// its identity.
type Vitals struct {
	IsCache bool
	// Shard numbers the primaries of a Cluster, in the order of their first apps.
	Shard int
	Up    bool

	UsedMemory, MaxMemory   int64
	Evictions, Hits, Misses int64
	Clients                 int64
	// SlowLogLength is nil where the server's ACL hides it.
	SlowLogLength *int64
}

// Vitals reports on the servers that hold apps. It leaves out a cache that has
// not been needed yet, so as not to start one.
func (s *Store) Vitals(ctx context.Context, apps ...*App) []Vitals {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	var ofCache []Vitals
	var reading sync.WaitGroup
	if s.cache.needed.Load() {
		reading.Go(func() {
			ofCache = readVitals(ctx, apps, true, s.cache.stated, func(a *App) (conn.Server, error) {
				client, err := s.cacheConn(ctx)
				if err != nil {
					return conn.Server{}, err
				}
				return client.Primary(ctx, a.cacheKey(""))
			})
		})
	}
	ofStore := readVitals(ctx, apps, false, s.stated, func(a *App) (conn.Server, error) { return a.primary(ctx) })
	reading.Wait()
	return append(ofStore, ofCache...)
}

func readVitals(ctx context.Context, apps []*App, isCache bool, stated conn.Stated, serverOf func(*App) (conn.Server, error)) []Vitals {
	var servers []conn.Server
	for _, app := range apps {
		server, err := serverOf(app)
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
		if err != nil {
			break // the rest would fail in the same way, and each as slowly
		}
	}

	all := make([]Vitals, len(servers))
	var reading sync.WaitGroup
	for i, server := range servers {
		if all[i] = (Vitals{IsCache: isCache, Shard: i}); server != (conn.Server{}) {
			reading.Go(func() { all[i].read(ctx, server, stated) })
		}
	}
	reading.Wait()
	return all
}

func (v *Vitals) read(ctx context.Context, server conn.Server, stated conn.Stated) {
	info, err := conn.ReadInfo(ctx, server)
	if err != nil {
		return
	}
	v.Up = true
	v.UsedMemory, v.MaxMemory = info.Or(stated).Memory()
	v.Evictions, v.Hits, v.Misses = info.Number("evicted_keys"), info.Number("keyspace_hits"), info.Number("keyspace_misses")
	v.Clients = info.Number("connected_clients")
	if length, err := conn.Direct(server).SlowLogLen(ctx).Result(); err == nil {
		v.SlowLogLength = &length
	}
}
