package testkit

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// storeDatabases has a database for each store, as a store accepts only its own.
var storeDatabases struct {
	mu       sync.Mutex
	byAddr   map[string]string
	primary  sync.Map // the address of each replica's
	shared   sync.Map // has the shared store's URL
	cleanups []func()
}

// DatabaseOf returns the URL of the database that goes with the store at redisURL, of
// the kind that DatabaseURL makes. It is "" if the tests run with none.
func DatabaseOf(t testing.TB, redisURL string) string {
	t.Helper()
	addr := addrOf(redisURL)
	storeDatabases.mu.Lock()
	defer storeDatabases.mu.Unlock()
	if storeDatabases.byAddr == nil {
		storeDatabases.byAddr = map[string]string{}
	}
	if _, known := storeDatabases.byAddr[addr]; !known {
		storeDatabases.byAddr[addr] = DatabaseURL(wholeSuite{t})
	}
	return storeDatabases.byAddr[addr]
}

// HasDatabase reports whether a node on the store at redisURL needs DatabaseOf: the
// store is the shared one, or another node has been given it.
func HasDatabase(redisURL string) bool {
	storeDatabases.mu.Lock()
	defer storeDatabases.mu.Unlock()
	_, known := storeDatabases.byAddr[addrOf(redisURL)]
	_, isShared := storeDatabases.shared.Load(redisURL)
	return known || isShared
}

func addrOf(redisURL string) string {
	parsed, err := url.Parse(redisURL)
	if err != nil {
		return redisURL
	}
	addr := cmp.Or(parsed.Host, parsed.Path)
	if primary, isReplica := storeDatabases.primary.Load(addr); isReplica {
		return primary.(string)
	}
	return addr
}

// forgetDatabaseOf keeps a later store on the same port from getting a stopped one's database.
func forgetDatabaseOf(addr string) {
	storeDatabases.mu.Lock()
	defer storeDatabases.mu.Unlock()
	delete(storeDatabases.byAddr, addr)
	storeDatabases.primary.Delete(addr)
}

func dropStoreDatabases() {
	for _, cleanup := range slices.Backward(storeDatabases.cleanups) {
		cleanup()
	}
}

// wholeSuite is a test whose files and clean-ups last until Main ends, since a store
// may outlast the test that first asks for its database. The mutex is held.
type wholeSuite struct{ testing.TB }

func (wholeSuite) Context() context.Context { return context.Background() }

func (wholeSuite) Cleanup(cleanup func()) {
	storeDatabases.cleanups = append(storeDatabases.cleanups, cleanup)
}

func (s wholeSuite) TempDir() string {
	dir, err := os.MkdirTemp("", "duepost-test-")
	require.NoError(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) }) // the tests are over, so none can fail
	return dir
}
