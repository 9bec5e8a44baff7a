package store

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

func (f *fixture) retriesOfNewDeadLetters(count int) []Retry {
	must(f.Publish(f.t.Context(), slices.Repeat([]*message.Draft{aDraft()}, count)...))
	for claims := f.claimAll(); len(claims) > 0; claims = f.claimAll() {
		var finishing sync.WaitGroup
		for _, claim := range claims {
			finishing.Go(func() { f.finish(claim, message.GiveUp) })
		}
		finishing.Wait()
	}
	var retries []Retry
	for _, letter := range must(f.DeadLetters(f.t.Context(), Query{Count: count})).Items {
		retries = append(retries, Retry{letter, aDraft()})
	}
	require.Len(f.t, retries, count)
	return retries
}

func TestRetriesInBulkMakeOneMessageEachWhoeverAsks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	retries := f.retriesOfNewDeadLetters(redisx.ScriptLimit.Count + 10)

	var ids [2][]string
	var retrying sync.WaitGroup
	for i := range ids {
		retrying.Go(func() { ids[i] = must(f.RetryDeadLetters(t.Context(), slices.Concat(retries[:1], retries)...)) })
	}
	retrying.Wait()

	assert.Len(t, slices.Concat(ids[:]...), len(retries))
	assert.Equal(t, len(retries), must(f.CancelMatching(t.Context(), message.Filter{})))
	f.forgetHistory()
	assert.Zero(t, must(f.Usage(t.Context())))
}

func TestAFullStoreTakesARetryUnlessItGrows(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	letter := f.retriesOfNewDeadLetters(1)[0].Letter

	f.Refuse(ErrUnsafe)
	_, err := f.RetryDeadLetter(t.Context(), letter, aDraft())
	require.ErrorIs(t, err, ErrUnsafe)

	f.Refuse(redisx.ErrFull)
	_, err = f.RetryDeadLetter(t.Context(), letter, aDraft(func(d *message.Draft) { d.Header = http.Header{"More": {strings.Repeat("x", 1000)}} }))
	require.ErrorIs(t, err, redisx.ErrFull)
	assert.Equal(t, must(f.RetryDeadLetter(t.Context(), letter, aDraft())).ID, f.claimOne().ID)
}
