package conn

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Examination is what one server says of itself.
type Examination struct {
	// Shard is the server's address if it is one of a Cluster's primaries.
	Shard string
	// RunID tells servers apart, whatever addresses they are reached at.
	RunID string
	// Product is Redis or Valkey, and Version is that product's.
	Product, Version string
	Loading          bool
	IsReplica        bool
	OnlineReplicas   int

	HasAOF, LastWriteFailed, LastRewriteFailed bool
	// Fsync is the appendfsync setting, or empty where CONFIG is disabled.
	Fsync string

	EvictionPolicy string
	Evicted        int64
	// MaxMemory is the machine's memory unless HasMemoryLimit.
	UsedMemory, MaxMemory int64
	HasMemoryLimit        bool

	// Time is the server's, at some moment from Asked to Answered by our clock.
	Time, Asked, Answered time.Time
}

// Examine questions the server at rawURL, or each primary of its Cluster. It
// writes nothing, and refuses no server for how it is set up.
func Examine(ctx context.Context, rawURL string) (all []Examination, err error) {
	c, err := Dial(ctx, rawURL)
	if err != nil {
		return nil, err
	}
	defer c.Close()

	cluster, isCluster := c.UniversalClient.(*redis.ClusterClient)
	if !isCluster {
		only, err := examine(ctx, c.UniversalClient.(*redis.Client))
		return []Examination{only}, err
	}
	var mu sync.Mutex
	err = cluster.ForEachMaster(ctx, func(ctx context.Context, primary *redis.Client) error {
		one, err := examine(ctx, primary)
		one.Shard = primary.Options().Addr
		mu.Lock()
		defer mu.Unlock()
		all = append(all, one)
		return err
	})
	slices.SortFunc(all, func(a, b Examination) int { return cmp.Compare(a.Shard, b.Shard) })
	return all, err
}

func examine(ctx context.Context, server *redis.Client) (Examination, error) {
	asked := time.Now()
	info, err := ReadInfo(ctx, server)
	if err != nil {
		return Examination{}, unreachable(err)
	}
	e := Examination{
		Time: time.UnixMicro(info.Number("server_time_usec")), Asked: asked, Answered: time.Now(),

		RunID:          info["run_id"],
		Product:        "Redis",
		Version:        info["redis_version"],
		Loading:        info["loading"] == "1",
		IsReplica:      info["role"] == "slave",
		OnlineReplicas: info.OnlineReplicas(),

		HasAOF:            info["aof_enabled"] == "1",
		LastWriteFailed:   info["aof_last_write_status"] == "err",
		LastRewriteFailed: info["aof_last_bgrewrite_status"] == "err",
		Fsync:             server.ConfigGet(ctx, "appendfsync").Val()["appendfsync"],

		EvictionPolicy: info["maxmemory_policy"],
		Evicted:        info.Number("evicted_keys"),
		HasMemoryLimit: info.Number("maxmemory") > 0,
	}
	e.UsedMemory, e.MaxMemory = info.Memory()
	if version, isValkey := info["valkey_version"]; isValkey {
		e.Product, e.Version = "Valkey", version
	}
	return e, nil
}
