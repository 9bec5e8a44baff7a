package redisx

import (
	"context"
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
	HasReplicas      bool
	OnlineReplicas   int

	HasAOF, LastWriteFailed, LastRewriteFailed bool
	// Fsync is the appendfsync setting, or empty where CONFIG is disabled.
	Fsync string

	// EvictionPolicy is empty if the server hides it and none is stated.
	EvictionPolicy string
	WouldEvict     bool
	Evicted        int64
	// MaxMemory is the machine's memory unless HasMemoryLimit, and zero if that is hidden too.
	UsedMemory, MaxMemory int64
	HasMemoryLimit        bool

	// Time is the server's, at some moment from Asked to Answered by our clock.
	Time, Asked, Answered time.Time
}

// Examine questions one of c's primaries.
func (c *Conn) Examine(ctx context.Context, server Server, stated Stated) (Examination, error) {
	asked := time.Now()
	info, err := ReadInfo(ctx, server)
	if err != nil {
		return Examination{}, unreachable(err)
	}
	info = info.Or(stated)
	e := Examination{
		Time: time.UnixMicro(info.Number("server_time_usec")), Asked: asked, Answered: time.Now(),

		RunID:          info["run_id"],
		Product:        "Redis",
		Version:        info["redis_version"],
		Loading:        info["loading"] == "1",
		IsReplica:      info["role"] == "slave",
		HasReplicas:    info.HasReplicas(),
		OnlineReplicas: info.OnlineReplicas(),

		HasAOF:            info["aof_enabled"] == "1",
		LastWriteFailed:   info["aof_last_write_status"] == "err",
		LastRewriteFailed: info["aof_last_bgrewrite_status"] == "err",
		Fsync:             Direct(server).ConfigGet(ctx, "appendfsync").Val()["appendfsync"],

		EvictionPolicy: info["maxmemory_policy"],
		WouldEvict:     info.WouldEvict(),
		Evicted:        info.Number("evicted_keys"),
		HasMemoryLimit: info.Number("maxmemory") > 0,
	}
	e.UsedMemory, e.MaxMemory = info.Memory()
	if _, isCluster := c.pool.(*redis.ClusterClient); isCluster {
		e.Shard = Direct(server).Options().Addr
	}
	if info["server_time_usec"] == "" {
		e.Asked, e.Time, e.Answered = time.Now(), Direct(server).Time(ctx).Val(), time.Now()
	}
	if version, isValkey := info["valkey_version"]; isValkey {
		e.Product, e.Version = "Valkey", version
	}
	return e, nil
}
