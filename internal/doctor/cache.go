package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/config"
)

func (r *Report) examineCache(ctx context.Context, site site, stores []apps.Examination) {
	switch {
	case site.settings == nil:
		r.skip(noSettings, cacheCheck)
	case site.settings.CacheRedisURL == "":
		r.skip("CACHE_REDIS_URL is not set; an embedded store brings a cache of its own", cacheCheck)
	default:
		r.add(judgeCaches(ctx, site.settings, site.appNames(), stores)...)
	}
}

func judgeCaches(ctx context.Context, settings *config.Settings, names []string, stores []apps.Examination) (findings Report) {
	caches, err := apps.ExamineCache(ctx, settings.CacheRedisURL, settings.StatedOfCache(), names)
	if err != nil {
		return Report{cacheCheck.broken("CACHE_REDIS_URL: %v", err).fix("Start the cache, or correct CACHE_REDIS_URL.")}
	}
	for _, cache := range caches {
		findings.add(judgeCache(cache, stores))
	}
	return findings
}

func judgeCache(cache apps.Examination, stores []apps.Examination) Finding {
	usage := fmt.Sprintf("%v in use", config.ByteSize(cache.UsedMemory))
	if cache.HasMemoryLimit {
		usage = fmt.Sprintf("%v of %v in use", config.ByteSize(cache.UsedMemory), config.ByteSize(cache.MaxMemory))
	}
	switch {
	case cache.RunID != "" && slices.ContainsFunc(stores, func(primary apps.Examination) bool { return primary.RunID == cache.RunID }):
		return cacheCheck.broken("CACHE_REDIS_URL is the instance that holds the messages").
			fix("Give the cache an instance of its own. Another database number is not enough.")
	case len(cache.Denied.Needed) > 0:
		return cacheCheck.broken("%v", cache.Denied.Check(0)).fix(allowCommands)
	case cache.EvictionPolicy == "":
		return cacheCheck.broken("it does not say whether it evicts").fix("State its policy, as in CACHE_EVICTION_POLICY=allkeys-lru.")
	case !cache.WouldEvict:
		return cacheCheck.broken("it would not evict").fix("Set `maxmemory` and `maxmemory-policy allkeys-lru` in the cache's configuration.")
	default:
		return cacheCheck.ok("%s %s, %s, %s", cache.Product, cache.Version, cache.EvictionPolicy, usage)
	}
}
