package apps

import (
	"context"
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/redisx"
)

// ServerStats are how one Redis server is doing. One that does not answer has only
// its identity.
type ServerStats struct {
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

// ServerStats reports on the servers that hold apps. It leaves out a cache that has
// not been needed yet, so as not to start one.
func (s *Store) ServerStats(ctx context.Context, apps ...*App) []ServerStats {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()

	var ofCache []ServerStats
	var reading sync.WaitGroup
	if s.cache.needed.Load() {
		reading.Go(func() {
			ofCache = readServerStats(ctx, apps, true, s.cache.stated, func(a *App) (redisx.Server, error) {
				client, err := s.cacheConn(ctx)
				if err != nil {
					return redisx.Server{}, err
				}
				return client.Primary(ctx, a.CacheKey(""))
			})
		})
	}
	ofStore := readServerStats(ctx, apps, false, s.stated, func(a *App) (redisx.Server, error) { return a.Primary(ctx) })
	reading.Wait()
	return append(ofStore, ofCache...)
}

func readServerStats(ctx context.Context, apps []*App, isCache bool, stated redisx.Stated, serverOf func(*App) (redisx.Server, error)) []ServerStats {
	var servers []redisx.Server
	for _, app := range apps {
		server, err := serverOf(app)
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
		if err != nil {
			break // the rest would fail in the same way, and each as slowly
		}
	}

	all := make([]ServerStats, len(servers))
	var reading sync.WaitGroup
	for i, server := range servers {
		if all[i] = (ServerStats{IsCache: isCache, Shard: i}); server != (redisx.Server{}) {
			reading.Go(func() { all[i].read(ctx, server, stated) })
		}
	}
	reading.Wait()
	return all
}

func (v *ServerStats) read(ctx context.Context, server redisx.Server, stated redisx.Stated) {
	info, err := redisx.ReadInfo(ctx, server)
	if err != nil {
		return
	}
	v.Up = true
	v.UsedMemory, v.MaxMemory = info.Or(stated).Memory()
	v.Evictions, v.Hits, v.Misses = info.Number("evicted_keys"), info.Number("keyspace_hits"), info.Number("keyspace_misses")
	v.Clients = info.Number("connected_clients")
	if length, err := server.Do(ctx, "SLOWLOG", "LEN").Int(); err == nil {
		v.SlowLogLength = &length
	}
}
