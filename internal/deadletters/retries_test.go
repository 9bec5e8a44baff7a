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

func newDeadLetters(f *fixture.Fixture, count int) []*message.DeadLetter {
	must(queue.Publish(f.T.Context(), f.App, slices.Repeat([]*message.Draft{fixture.Draft()}, count)...))
	for claims := f.ClaimAll(); len(claims) > 0; claims = f.ClaimAll() {
		var finishing sync.WaitGroup
		for _, claim := range claims {
			finishing.Go(func() { f.End(claim, message.GiveUp) })
		}
		finishing.Wait()
	}
	letters := must(deadletters.List(f.T.Context(), f.App, queue.Query{Count: count})).Items
	require.Len(f.T, letters, count)
	return letters
}

func TestRetriesInBulkMakeOneMessageEachWhoeverAsks(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	letters := newDeadLetters(f, redisx.ScriptLimit.Count+10)

	var ids [2][]string
	var retrying sync.WaitGroup
	for i := range ids {
		retrying.Go(func() {
			ids[i] = must(deadletters.RetryAll(t.Context(), fixture.Caller(f.App), slices.Concat(letters[:1], letters), deadletters.RetryOptions{}))
		})
	}
	retrying.Wait()

	assert.Len(t, slices.Concat(ids[:]...), len(letters))
	assert.Equal(t, len(letters), must(queue.CancelMatching(t.Context(), f.App, message.Filter{})))
	f.ForgetHistory()
	assert.Zero(t, must(f.Usage(t.Context())))
}

func TestAFullStoreTakesARetryUnlessItGrows(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	letter := newDeadLetters(f, 1)[0]

	f.BlockPublishes(apps.ErrUnsafe)
	_, err := deadletters.RetryOne(t.Context(), fixture.Caller(f.App), letter.ID, deadletters.RetryOptions{})
	require.ErrorIs(t, err, apps.ErrUnsafe)

	f.BlockPublishes(redisx.ErrFull)
	grow := func(d *message.Draft) error {
		d.Header = http.Header{"More": {strings.Repeat("x", 1000)}}
		return nil
	}
	_, err = deadletters.RetryOne(t.Context(), fixture.Caller(f.App), letter.ID, deadletters.RetryOptions{Edit: grow})
	require.ErrorIs(t, err, redisx.ErrFull)
	assert.Equal(t, must(deadletters.RetryOne(t.Context(), fixture.Caller(f.App), letter.ID, deadletters.RetryOptions{})), f.ClaimOne().ID)
}
