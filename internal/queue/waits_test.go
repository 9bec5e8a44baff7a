package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestAHoldupNamesTheHostThatIsDown(t *testing.T) {
	t.Parallel()
	n := newOutage(t)
	id := n.Add()
	n.claimAll()

	holdup := must(lanes.WhyWaiting(t.Context(), n.App, id))

	require.NotNil(t, holdup)
	assert.NotZero(t, holdup.DownSince)
	assert.Equal(t, 50, holdup.Ahead)
	assert.Nil(t, must(lanes.WhyWaiting(t.Context(), n.App, "msg_unknown")))
}

func TestADestinationIsFailingUntilItSucceeds(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	attempt := func(url string, verdict message.Verdict, failure string) {
		f.Add(fixture.To(url))
		outcome := &message.Outcome{Verdict: verdict, Took: time.Second, Response: message.Response{Failure: failure}}
		must(queue.Finish(t.Context(), f.App, f.ClaimOne().Lease, outcome))
	}
	attempt("https://a.test/bad", message.GiveUp, "first")
	attempt("https://a.test/bad?again", message.GiveUp, "second")
	attempt("https://a.test/good", message.Succeeded, "")

	failing := must(stats.ListFailing(t.Context(), f.App))
	require.Len(t, failing, 1)
	assert.Equal(t, []any{"https://a.test/bad?again", "second", 2}, []any{failing[0].Message.URL, failing[0].Failure, failing[0].Attempts})

	attempt("https://a.test/bad", message.Succeeded, "")
	assert.Empty(t, must(stats.ListFailing(t.Context(), f.App)))
}
