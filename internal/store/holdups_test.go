package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func TestAHoldupNamesTheHostThatIsDown(t *testing.T) {
	t.Parallel()
	n := newOutage(t)
	id := n.add()
	n.claimAll()

	holdup := must(n.Holdup(t.Context(), id))

	require.NotNil(t, holdup)
	assert.NotZero(t, holdup.DownSince)
	assert.Equal(t, 50, holdup.Ahead)
	assert.Nil(t, must(n.Holdup(t.Context(), "msg_unknown")))
}

func TestADestinationIsFailingUntilItSucceeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	attempt := func(url string, verdict message.Verdict, failure string) {
		f.add(to(url))
		outcome := &message.Outcome{Verdict: verdict, Took: time.Second, Response: message.Response{Failure: failure}}
		must(f.Finish(t.Context(), f.claimOne().Lease, outcome))
	}
	attempt("https://a.test/bad", message.GiveUp, "first")
	attempt("https://a.test/bad?again", message.GiveUp, "second")
	attempt("https://a.test/good", message.Succeeded, "")

	failing := must(f.Failing(t.Context()))
	require.Len(t, failing, 1)
	assert.Equal(t, []any{"https://a.test/bad?again", "second", 2}, []any{failing[0].Message.URL, failing[0].Failure, failing[0].Attempts})

	attempt("https://a.test/bad", message.Succeeded, "")
	assert.Empty(t, must(f.Failing(t.Context())))
}
