package backup

import (
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
)

// past is all that an app can tell of its messages.
type past struct {
	Events, Letters any
	Messages        map[string]*message.Message
}

func readPast(t *testing.T, app *apps.App, f facts) past {
	query := queue.Query{Order: queue.OldestFirst, Count: 1000}
	events, letters := must(history.Events(t.Context(), app, query)).Items, must(deadletters.List(t.Context(), app, query)).Items
	require.NotEmpty(t, events)
	require.NotEmpty(t, letters)
	for _, letter := range letters {
		letter.Moved = false // which says only where it was read
	}
	p := past{events, letters, map[string]*message.Message{}}
	for name, known := range f.Messages {
		p.Messages[name] = must(queue.Get(t.Context(), app, known.ID))
		p.Messages[name].Content = withBody(t, app, p.Messages[name].Content)
	}
	return p
}

func TestEveryStoredFormatMovesToADatabaseWhole(t *testing.T) {
	t.Parallel()
	eachFixture(t, "testdata/stored-*.txt", func(t *testing.T, fixture []byte, f facts) {
		ctx, server := t.Context(), testkit.StartRedis(t)
		runCommandsOn(t, server.URL(), string(fixture), specimenApp)
		open := func(databaseURL string) *apps.Store {
			options := apps.Options{URL: server.URL(), Database: apps.DatabaseOptions{URL: databaseURL}, Log: slog.New(slog.DiscardHandler)}
			return must(subjects.Open(ctx, options))
		}
		without := open("")
		before := readPast(t, without.App(specimenApp), f)
		require.NoError(t, without.Close())
		channel := keyPrefix(specimenApp) + "notices"
		require.Eventually(t, func() bool { return server.Client().PubSubNumSub(ctx, channel).Val()[channel] == 0 }, time.Minute, 10*time.Millisecond)

		with := open(testkit.SQLiteURL(t))
		defer with.Close()
		app := with.App(specimenApp)
		require.NoError(t, deadletters.MoveAll(ctx, app))
		for more := true; more; {
			copied, _, err := history.Copy(ctx, app)
			require.NoError(t, err)
			more = must(history.Trim(ctx, app, message.MaxDelay, math.MaxInt64)) || copied
		}

		assert.Zero(t, server.Client().XLen(ctx, app.Key("history")).Val())
		assert.Positive(t, must(deadletters.CountMoved(ctx, app)))
		assert.Equal(t, before, readPast(t, app, f))
	})
}
