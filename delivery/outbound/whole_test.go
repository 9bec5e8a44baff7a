package outbound

import (
	"context"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/semaphore"
)

func TestLongWholeResponsesTakeTurnsAtTheMemoryAndShortOnesDoNot(t *testing.T) {
	t.Parallel()
	const limit = 4 * shortBody
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		_, _ = w.Write(make([]byte, size))
	})
	s.client.wholeBodies = semaphore.NewWeighted(limit)
	fetch := func(ctx context.Context, size int, timeout time.Duration) Result {
		r := post(t, "http://example.com/?"+strconv.Itoa(size))
		r.WholeResponse, r.Timeout = limit, timeout
		return s.client.Send(ctx, r)
	}
	first, recorded := context.WithCancel(t.Context())
	assert.Len(t, fetch(first, limit, time.Minute).Body, limit)

	assert.Len(t, fetch(t.Context(), shortBody-1, time.Minute).Body, shortBody-1)
	assert.Regexp(t, "out of time|timed out", fetch(t.Context(), limit, 200*time.Millisecond).Failure)

	recorded()
	assert.Contains(t, fetch(t.Context(), limit+1, time.Minute).Failure, "longer than the limit")
}
