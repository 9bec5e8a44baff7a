package workflow

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func historyOfSize(key string, bytes int) *liveHistory {
	entry := &liveEntry{soFar: totals{inMemory: bytes / 2}}
	entry.rendered.Store(&rendering{sizeSoFar: bytes - bytes/2})
	return &liveHistory{name: historyName{key: key}, edition: edition{stored: "1"}, entries: []*liveEntry{entry}}
}

func TestTheCacheOfHistoriesIsBoundedInBytesAndTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var cache historyCache
		cached := func() []string {
			defer cache.lock()()
			var keys []string
			for _, name := range cache.recent.Keys() {
				keys = append(keys, name.key)
			}
			assert.Equal(t, len(keys)*maxCachedBytes/4, cache.bytes)
			return keys
		}
		for i := range 6 {
			cache.keep(historyOfSize(strconv.Itoa(i), maxCachedBytes/4))
		}
		cache.keep(historyOfSize("too large", maxCachedBytes+1))
		assert.Equal(t, []string{"2", "3", "4", "5"}, cached())

		time.Sleep(cachedFor / 2)
		cache.keep(cache.get(historyName{key: "3"}))
		time.Sleep(cachedFor/2 + time.Second)
		assert.Equal(t, []string{"3"}, cached())

		time.Sleep(cachedFor / 2)
		assert.Empty(t, cached())
	})
}
