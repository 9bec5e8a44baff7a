package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func awaitLog(t *testing.T, r *rig.Rig, text string) {
	rig.Await(t, "the log to say "+text, func() bool { return strings.Contains(r.Log(), text) })
}

// overflow delivers more than the store keeps of history, and returns how many events that made.
func overflow(t *testing.T, r *rig.Rig) (events int) {
	const count = 50
	require.NoError(t, r.App.Do(t.Context(), "CONFIG", "SET", "maxmemory", "32mb").Err())
	receiver := rig.NewReceiver(t)
	for range count {
		r.Publish(receiver.URL, nil, noise(200<<10))
		receiver.Next()
	}
	return 3 * count
}

func TestWithNoDatabaseHistorySaysWhenMemoryHasCutIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"DATABASE_URL": "none"})
	assert.Equal(t, rig.Object{"retention": "7d", "shortened": false}, r.Get("/v1/history").Object())

	overflow(t, r)

	awaitLog(t, r, "less than HISTORY_RETENTION")
	reach := r.Get("/v1/history").Object()
	assert.Equal(t, true, reach["shortened"])
	assert.InDelta(t, time.Now().UnixMilli(), reach["since"], float64(rig.Patience.Milliseconds()))
	assert.NotContains(t, reach, "dropped")
	assert.NotContains(t, string(r.Get("/metrics").Body), "duepost_database_up")
}

func TestAnOutageIsLoggedOnceAndWhatItDropsIsCounted(t *testing.T) {
	t.Parallel()
	otherToken := auth.GenerateSecret("other")
	r := rig.New(t, rig.Settings{"DATABASE_URL": sqliteURL(t), "HTTP_TOKENS": "busy:" + auth.GenerateSecret("busy") + ",other:" + otherToken})
	assert.Contains(t, string(r.Get("/metrics").Body), "duepost_database_up 1")
	require.NoError(t, r.App.Database().Close())

	r.As(otherToken).Publish(rig.NewReceiver(t).URL, nil, "")
	events := overflow(t, r)

	awaitLog(t, r, "dropped history that the database has not got")
	var dropped rig.Object
	rig.Await(t, "every event to be either kept or counted", func() bool {
		dropped = r.Get("/v1/history").Object()["dropped"].(rig.Object)
		entries, err := r.App.Do(t.Context(), "XRANGE", r.App.Key("history"), "-", "+").Strings()
		require.NoError(t, err)
		tail := strings.Join(entries, "")
		kept := strings.Count(tail, "CREATED") + strings.Count(tail, "ACTIVE") + strings.Count(tail, "DELIVERED")
		return float64(events-kept) == dropped["events"] &&
			strings.Contains(string(r.Get("/metrics").OK().Body), fmt.Sprintf("duepost_history_dropped_events_total{app=\"busy\"} %v\n", dropped["events"]))
	})
	assert.LessOrEqual(t, dropped["from"], dropped["to"])
	assert.NotContains(t, r.As(otherToken).Get("/v1/history").Object(), "dropped")
	assert.NotContains(t, r.Get("/v1/history").Object(), "since", "the tail is not how far the history reaches")
	assert.Contains(t, string(r.Get("/metrics").Body), "duepost_database_up 0")
	r.Get("/healthz").OK()
	assert.Equal(t, 1, strings.Count(r.Log(), "the database is failing"))
}
