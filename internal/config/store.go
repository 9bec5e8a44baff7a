package config

import "github.com/duepost/duepost/internal/redisx"

// StatedOfStore is what stands in for whatever the store hides.
func (s Settings) StatedOfStore() redisx.Stated {
	return redisx.Stated{MaxMemory: int64(s.StoreMaxMemory), EvictionPolicy: s.StoreEvictionPolicy}
}

// StatedOfCache is the same for the cache, whose size decides nothing.
func (s Settings) StatedOfCache() redisx.Stated {
	return redisx.Stated{EvictionPolicy: s.CacheEvictionPolicy}
}

// MinReplicas is RedisMinReplicas, but zero for the embedded store, whose files
// may have come from a server that had replicas.
func (s Settings) MinReplicas() *int {
	if s.RedisURL == "" {
		return new(0)
	}
	return s.RedisMinReplicas
}
