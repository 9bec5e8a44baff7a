package workflow

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/duepost/duepost/internal/apps"
)

const (
	// maxCachedBytes bounds the histories that a node caches, for all apps together.
	maxCachedBytes = 32 << 20
	// cachedFor is how long an unused one stays, and so how long a node's memory may have a run that was erased.
	cachedFor = time.Minute
	// entryOverhead is more than an entry takes beside its name and its data, in memory or as JSON.
	entryOverhead = 512
)

var historyCaches apps.Shared[historyCache]

// historyName names a run on a node.
type historyName struct {
	app *apps.App
	key string
}

func (n historyName) cache() *historyCache { return historyCaches.Of(n.app.Store()) }

// historyCache has the histories that were used last. The store judges whether one still holds.
type historyCache struct {
	mu     sync.Mutex
	recent *simplelru.LRU[historyName, *cachedHistory]
	bytes  int
}

type cachedHistory struct {
	*liveHistory
	bytes  int
	expiry *time.Timer
}

// get returns an empty history if it has none by the name.
func (c *historyCache) get(name historyName) *liveHistory {
	defer c.lock()()
	if cached, ok := c.recent.Get(name); ok {
		return cached.liveHistory
	}
	return &liveHistory{name: name}
}

func (c *historyCache) keep(h *liveHistory) {
	bytes := h.memory()
	defer c.lock()()
	c.recent.Remove(h.name)
	if h.edition.stored == "" || bytes > maxCachedBytes {
		return
	}
	name := h.name // a stopped timer may linger, and must not hold the history
	c.recent.Add(name, &cachedHistory{h, bytes, time.AfterFunc(cachedFor, func() { c.forget(name) })})
	for c.bytes += bytes; c.bytes > maxCachedBytes; {
		c.recent.RemoveOldest()
	}
}

func (c *historyCache) forget(name historyName) {
	defer c.lock()()
	c.recent.Remove(name)
}

// lock also makes the zero cache ready for use.
func (c *historyCache) lock() (unlock func()) {
	c.mu.Lock()
	if c.recent == nil {
		c.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ historyName, gone *cachedHistory) { // fails only on a size below 1
			c.bytes -= gone.bytes
			gone.expiry.Stop()
		})
	}
	return c.mu.Unlock
}
