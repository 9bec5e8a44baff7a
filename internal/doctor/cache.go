package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/store/conn"
)

func (r *Report) examineCache(ctx context.Context, site site, stores []conn.Examination) {
	switch {
	case site.settings == nil:
		r.skip(noSettings, cacheCheck)
	case site.settings.CacheRedisURL == "":
		r.skip("CACHE_REDIS_URL is not set; an embedded store brings a cache of its own", cacheCheck)
	default:
		r.add(judgeCaches(ctx, site.settings.CacheRedisURL, stores)...)
	}
}

func judgeCaches(ctx context.Context, url string, stores []conn.Examination) (findings Report) {
	caches, err := conn.Examine(ctx, url)
	if err != nil {
		return Report{cacheCheck.broken("CACHE_REDIS_URL: %v", err).fix("Start the cache, or correct the address and password in CACHE_REDIS_URL.")}
	}
	for _, cache := range caches {
		findings.add(judgeCache(cache, stores))
	}
	return findings
}

func judgeCache(cache conn.Examination, stores []conn.Examination) Finding {
	switch {
	case slices.ContainsFunc(stores, func(store conn.Examination) bool { return store.RunID == cache.RunID }):
		return cacheCheck.broken("CACHE_REDIS_URL is the instance that holds the messages").
			fix("Give the cache an instance of its own. Another database number is not enough.")
	case !cache.HasMemoryLimit || !strings.HasPrefix(cache.EvictionPolicy, "allkeys-"):
		return cacheCheck.broken("it would not evict").fix("Set `maxmemory` and `maxmemory-policy allkeys-lru` in the cache's configuration.")
	default:
		return cacheCheck.ok("%s %s, %s, %v of %v in use",
			cache.Product, cache.Version, cache.EvictionPolicy, config.ByteSize(cache.UsedMemory), config.ByteSize(cache.MaxMemory))
	}
}
