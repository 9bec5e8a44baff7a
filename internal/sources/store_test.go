package sources_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

type anyHost struct{}

func (anyHost) CheckHost(string) error { return nil }

func noOptions(*message.Draft, http.Header, http.Header) error { return nil }

func newSource(t *testing.T, f *fixture.Fixture) *sources.Source {
	spec := sources.Spec{Provider: "github", Secrets: []string{"It's a Secret to Everybody"}, Routes: []sources.Route{{Destination: "https://a.test/"}}}
	caller := fixture.Caller(f.App)
	caller.Guard = anyHost{}
	view, err := sources.Put(t.Context(), caller, "s", spec, noOptions)
	require.NoError(t, err)
	source, err := sources.Find(t.Context(), f.App, view.Key)
	require.NoError(t, err)
	return source
}

// receive sends the example in GitHub's documentation to whichever source has the key.
func receive(t *testing.T, f *fixture.Fixture, key, id string) {
	source, err := sources.Find(t.Context(), f.App, key)
	require.NoError(t, err)
	header := http.Header{"X-Hub-Signature-256": {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}, "X-Github-Delivery": {id}}
	_, err = source.Receive(t.Context(), fixture.Caller(f.App), &sources.Request{Method: "POST", Header: header, Body: []byte("Hello, World!"), RateLimit: 100, Options: noOptions})
	require.NoError(t, err)
}

func TestAnExportKeepsASourcesURLSecretsAndEventIDs(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	source := newSource(t, f)
	isEmpty, err := backup.IsEmpty(t.Context(), f.App)
	require.NoError(t, err)
	assert.False(t, isEmpty)
	receive(t, f, source.Key, "1")

	restored := f.CopyOf(nil)

	receive(t, restored, source.Key, "1")
	receive(t, restored, source.Key, "2")
	counts, err := sources.Totals(t.Context(), restored.App)
	require.NoError(t, err)
	assert.Equal(t, sources.Counts{Stored: 1, Duplicates: 1}, counts)
	claims := restored.ClaimAll()
	require.Len(t, claims, 2)
	assert.Equal(t, "s", claims[0].SourceName())
}

func TestAnImportedSourceTakesThePlaceOfItsNamesakeAndItsURL(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	replaced, imported := newSource(t, f), newSource(t, fixture.New(t))

	require.NoError(t, sources.Import(t.Context(), f.App, imported))

	receive(t, f, imported.Key, "1")
	_, err := sources.Find(t.Context(), f.App, replaced.Key)
	assert.ErrorIs(t, err, redisx.ErrNotFound)
}

func TestOnlyTheLatestCausesOfRefusalsAreKept(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	source, caller := newSource(t, f), fixture.Caller(f.App)

	for i := range sources.MaxProblems + 5 {
		source.NoteRefusal(t.Context(), caller, 401, strings.Repeat("x", i+1))
	}
	source.NoteRefusal(t.Context(), caller, 401, "it is 5m1s old")
	source.NoteRefusal(t.Context(), caller, 401, "it is 1h0m2s old")

	activity, err := sources.GetActivity(t.Context(), caller, "s")
	require.NoError(t, err)
	assert.EqualValues(t, sources.MaxProblems+7, activity.Refused)
	require.Len(t, activity.Refusals, sources.MaxProblems)
	assert.Equal(t, "it is 1h0m2s old", activity.Refusals[0].Cause)
	assert.EqualValues(t, 2, activity.Refusals[0].Count)
}

func TestAnEventsIDLastsAsLongAsItsProviderRepeatsItself(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	key := newSource(t, f).Key
	before := time.Now()
	receive(t, f, key, "1")

	var items []*queue.DedupItem
	require.NoError(t, queue.ExportDedups(ctx, f.App, func(item *queue.DedupItem) error { items = append(items, item); return nil }))
	require.Len(t, items, 1)
	require.Len(t, items[0].IDs, 1)
	for field, text := range items[0].IDs {
		forgotten, err := strconv.ParseInt(text, 10, 64)
		require.NoError(t, err)
		assert.WithinRange(t, time.UnixMilli(forgotten).Add(-10*time.Minute), before.Add(-time.Second), time.Now())
		assert.GreaterOrEqual(t, items[0].Expires, forgotten)
		items[0].IDs[field] = strconv.FormatInt(before.UnixMilli()-1, 10)
	}
	require.NoError(t, queue.ImportDedup(ctx, f.App, items[0]))

	receive(t, f, key, "1")
	assert.Len(t, f.ClaimAll(), 2)
}
