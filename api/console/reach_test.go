package console_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestPagesSayHowFarHistoryReachesAndWhatItLacks(t *testing.T) {
	r := rig.New(t, rig.Settings{"DATABASE_URL": "sqlite:" + filepath.Join(t.TempDir(), "duepost.db")})
	b := signIn(t, r, r.Token)
	r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, "")
	pages := []string{"/console", "/console/messages", "/console/runs"}
	for _, page := range pages {
		html := b.get(page).html
		assert.Regexp(t, `History reaches back to .+, and is kept for up to 7 d\.\s+The database takes \d`, html)
		assert.NotContains(t, html, "HISTORY_RETENTION")
	}

	now := time.Now()
	require.NoError(t, history.NoteCut(t.Context(), r.App, now))
	require.NoError(t, r.App.Do(t.Context(), "HSET", r.App.Key("meta"), "gap_events", 1234, "gap_from", now.UnixMilli(), "gap_to", now.UnixMilli()).Err())
	require.NoError(t, r.App.Database().Close())
	for _, page := range pages[:2] { // the runs cannot be listed
		html := b.get(page).html
		assert.Contains(t, html, "less than the 7 d of HISTORY_RETENTION")
		assert.Contains(t, html, "a gap: 1,234 events from")
		assert.Contains(t, html, "The database does not answer")
	}
}

func TestAnErasedMessageSaysSoAndOffersNothing(t *testing.T) {
	r, b := open(t)
	id := r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h", "Upstash-Label": "user-42"}, secret)
	page := "/console/messages/" + id
	assert.Contains(t, b.get(page).html, "/console/do/erase")
	assert.Contains(t, b.get("/console/messages?label=user-42").html, "/console/do/erase-label")

	html := b.post("/console/do/erase", form{"id": id, "back": page}).html

	assert.Contains(t, html, "Its content was erased")
	assert.NotContains(t, html, secret)
	assert.NotContains(t, html, "/console/do/")
	assert.Empty(t, b.search("text="+secret))
}
