package deadletters_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func retriesOfNewDeadLetters(f *fixture.Fixture, count int) []deadletters.Retry {
	must(queue.Publish(f.T.Context(), f.App, slices.Repeat([]*message.Draft{fixture.Draft()}, count)...))
	for claims := f.ClaimAll(); len(claims) > 0; claims = f.ClaimAll() {
		var finishing sync.WaitGroup
		for _, claim := range claims {
			finishing.Go(func() { f.End(claim, message.GiveUp) })
		}
		finishing.Wait()
	}
	var retries []deadletters.Retry
	for _, letter := range must(deadletters.List(f.T.Context(), f.App, queue.Query{Count: count})).Items {
		retries = append(retries, deadletters.Retry{letter, fixture.Draft()})
	}
	require.Len(f.T, retries, count)
	return retries
}

func TestRetriesInBulkMakeOneMessageEachWhoeverAsks(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	retries := retriesOfNewDeadLetters(f, redisx.ScriptLimit.Count+10)

	var ids [2][]string
	var retrying sync.WaitGroup
	for i := range ids {
		retrying.Go(func() {
			ids[i] = must(deadletters.RetryAll(t.Context(), f.App, slices.Concat(retries[:1], retries)...))
		})
	}
	retrying.Wait()

	assert.Len(t, slices.Concat(ids[:]...), len(retries))
	assert.Equal(t, len(retries), must(queue.CancelMatching(t.Context(), f.App, message.Filter{})))
	f.ForgetHistory()
	assert.Zero(t, must(f.Usage(t.Context())))
}

func TestAFullStoreTakesARetryUnlessItGrows(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	letter := retriesOfNewDeadLetters(f, 1)[0].Letter

	f.BlockPublishes(apps.ErrUnsafe)
	_, err := deadletters.RetryOne(t.Context(), f.App, letter, fixture.Draft())
	require.ErrorIs(t, err, apps.ErrUnsafe)

	f.BlockPublishes(redisx.ErrFull)
	_, err = deadletters.RetryOne(t.Context(), f.App, letter, fixture.Draft(func(d *message.Draft) { d.Header = http.Header{"More": {strings.Repeat("x", 1000)}} }))
	require.ErrorIs(t, err, redisx.ErrFull)
	assert.Equal(t, must(deadletters.RetryOne(t.Context(), f.App, letter, fixture.Draft())).ID, f.ClaimOne().ID)
}
