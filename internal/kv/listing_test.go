package kv

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// numberedKeys is a space too large or too slow to build in a test.
type numberedKeys struct {
	Space
	total, nameBytes int
	perPage          time.Duration
}

func (n numberedKeys) Scan(_ context.Context, cursor, _ string, count int) (next string, names []string, err error) {
	time.Sleep(n.perPage)
	first, err := strconv.Atoi(cursor)
	end := min(first+count, n.total)
	for i := first; i < end; i++ {
		names = append(names, fmt.Sprintf("%0*d", n.nameBytes, i))
	}
	return strconv.Itoa(end % n.total), names, err
}

func (n numberedKeys) run(t *testing.T, command ...string) Result {
	results, err := Session{Space: n}.Pipeline(t.Context(), [][]string{command})
	require.NoError(t, err)
	return results[0]
}

func TestKeysListsEverythingOrFails(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { // so that a slow machine cannot use up listingTime
		for _, space := range []numberedKeys{{total: maxListed}, {total: MaxReplyBytes / MaxNameBytes, nameBytes: MaxNameBytes}} {
			whole := space.run(t, "KEYS", "*")
			require.NoError(t, whole.Err)
			assert.Equal(t, space.total, len(whole.Reply.([]any)))

			space.total++
			assert.ErrorContains(t, space.run(t, "KEYS", "*").Err, "too large")
		}
	})
}

func TestKeysFailsWhenItRunsOutOfTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		slow := numberedKeys{total: 10 * maxScanCount, perPage: listingTime / 4}
		assert.ErrorContains(t, slow.run(t, "KEYS", "*").Err, "too many keys to list")
	})
}

func TestAScansCountIsClamped(t *testing.T) {
	t.Parallel()
	page := numberedKeys{total: 5 * maxScanCount}.run(t, "SCAN", "0", "COUNT", "1000000").Reply.([]any)
	assert.Equal(t, strconv.Itoa(maxScanCount), page[0])
}
