package apps_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// serve is an app as a new node sees it. The node hears of no change, but can ask which incarnation is current.
func serve(t *testing.T, name string, standing apps.Standing, current func() string) *fixture.Fixture {
	store := must(subjects.Open(t.Context(), apps.Options{URL: testkit.RedisURL(t), Database: apps.DatabaseOptions{URL: testkit.DatabaseOf(t, testkit.RedisURL(t))}, Apps: map[string]apps.Keys{}, Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	store.ConfirmWith(func(_ context.Context, _, incarnation string) (bool, error) { return incarnation == current(), nil })
	store.SetStanding(name, standing)
	require.NoError(t, store.Add(t.Context(), map[string]apps.Keys{name: {}}))
	return &fixture.Fixture{App: store.App(name), T: t}
}

func eraseAll(t *testing.T, remains apps.Remains) {
	for _, step := range []func(context.Context) error{remains.Seal, remains.EraseKeys, remains.EraseCache, remains.Unseal} {
		require.NoError(t, step(t.Context()))
	}
}

func TestANodeThatMissedADeletionLeavesNothingForALaterApp(t *testing.T) {
	t.Parallel()
	name, current := testkit.App(t), "first"
	old := serve(t, name, apps.Standing{Incarnation: current}, func() string { return current })
	old.Add()
	claim, oldKeys := old.ClaimOne(), must(old.Keys(t.Context()))
	actLate := func() {
		t.Helper()
		_, err := queue.Finish(t.Context(), old.App, claim.Lease, &message.Outcome{Verdict: message.Succeeded})
		require.ErrorIs(t, err, apps.ErrDeleted)
		_, err = queue.Publish(t.Context(), old.App, fixture.Draft())
		require.ErrorIs(t, err, apps.ErrDeleted)
	}

	remains := old.Store().Remains(name, "first")
	require.NoError(t, remains.Seal(t.Context()))
	actLate()
	current = ""
	eraseAll(t, remains)
	actLate()
	serve(t, name, apps.Standing{Incarnation: "first"}, func() string { return current }) // a node that is slow to start
	require.Empty(t, old.KeysLike("*"))

	current = "second"
	later := serve(t, name, apps.Standing{Incarnation: current}, func() string { return current })
	id := later.Add()
	actLate()
	eraseAll(t, remains) // a node that is slow to delete
	require.Equal(t, id, later.ClaimOne().ID)
	require.NotEqual(t, oldKeys, must(later.Keys(t.Context())))
	require.NotEqual(t, old.CacheKey("k"), later.CacheKey("k"))
}

func TestASetUpThatADeletionOvertakesIsTakenBack(t *testing.T) {
	t.Parallel()
	var confirmations atomic.Int64
	confirmations.Store(2) // at the start, and before setting up again
	old := serve(t, testkit.App(t), apps.Standing{Incarnation: "first"}, func() string {
		if confirmations.Add(-1) >= 0 {
			return "first"
		}
		return ""
	})
	eraseAll(t, old.Store().Remains(old.Name(), "first"))

	_, err := queue.Publish(t.Context(), old.App, fixture.Draft())
	require.ErrorIs(t, err, apps.ErrDeleted)
	require.Empty(t, old.KeysLike("*"))
}

func TestALaterAppErasesWhatWasSealedAndKeepsWhatWasNeverDeleted(t *testing.T) {
	t.Parallel()
	name := testkit.App(t)
	as := func(incarnation string) *fixture.Fixture {
		return serve(t, name, apps.Standing{Incarnation: incarnation}, func() string { return incarnation })
	}
	id := as("lost").Add()
	second := as("second")
	require.Equal(t, id, second.ClaimOne().ID)

	require.NoError(t, second.Store().Remains(name, "second").Seal(t.Context()))
	require.Equal(t, []string{second.Key("meta")}, as("third").KeysLike("*"))
}
