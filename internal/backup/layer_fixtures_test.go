package backup

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
	"github.com/duepost/duepost/internal/store/kv"
	"github.com/duepost/duepost/internal/testkit"
)

// These fixtures hold what lies beside delivery: durable keys, a pull queue and a topic.

var layerRecords = []message.Record{
	{Position: message.Position{Topic: "events"}, Value: "first", Timestamp: 1000},
	{Position: message.Position{Topic: "events", Offset: 1}, Key: "k", Value: "second", Headers: []message.RecordHeader{{Key: "h", Value: "v"}}, Timestamp: 2000},
}

func replies(t *testing.T, app *store.App, commands ...[]string) (all []any) {
	for _, result := range must(kv.Session{Space: app.Values()}.Pipeline(t.Context(), commands)) {
		require.NoError(t, result.Err)
		all = append(all, result.Reply)
	}
	return all
}

func buildLayers(t *testing.T, app *store.App) {
	ctx := t.Context()
	replies(t, app, []string{"SET", "text", "\xff"}, []string{"HSET", "hash", "f", "v"}, []string{"ZADD", "board", "1.5", "m"})
	for _, body := range []string{"one", "two"} {
		must(app.Publish(ctx, &message.Draft{Content: message.Content{Request: message.Request{Method: "POST", Retries: 2}, PullQueue: "jobs", Body: []byte(body)}}))
	}
	require.NoError(t, app.Produce(ctx, append([]message.Record{}, layerRecords...)))
	require.NoError(t, app.Commit(ctx, store.Consumer{Group: "g", Instance: "i"}, []message.Position{{Topic: "events", Offset: 1}}))
}

func assertLayers(t *testing.T, app *store.App) {
	ctx := t.Context()
	assert.Equal(t, []any{[]any{"board", "hash", "text"}, "\xff", "v", "1.5"},
		replies(t, app, []string{"KEYS", "*"}, []string{"GET", "text"}, []string{"HGET", "hash", "f"}, []string{"ZSCORE", "board", "m"}))
	assert.Equal(t, layerRecords, must(app.Fetch(ctx, []message.Position{{Topic: "events"}}, 0)))
	assert.EqualValues(t, 1, must(app.Committed(ctx, "g", "events")))

	// As a running node would, for imported messages.
	must(app.PromoteTimers(ctx))
	must(app.Claim(ctx, store.Capacity{Slots: 10, Max: store.Load{Requests: 10, Bytes: 1 << 20}}))
	var received []string
	for _, claim := range must(app.Receive(ctx, "jobs", 10, time.Minute, 0)) {
		received = append(received, fmt.Sprintf("%s %d", claim.Body, claim.Retries))
	}
	assert.Equal(t, []string{"one 2", "two 2"}, received)
}

func TestEveryFormatOfTheLayersOpens(t *testing.T) {
	server := testkit.StartRedis(t)
	source := openApp(t, server.URL(), specimenApp, specimenKeys)
	buildLayers(t, source)
	var export bytes.Buffer
	must(Export(t.Context(), &export, []*store.App{source}, io.Discard))
	storedFormat := must(server.Client().HGet(t.Context(), keyPrefix(specimenApp)+"meta", "format").Result())
	requireFixture(t, fmt.Sprintf("testdata/layers-export-%d.gz", version), export.Bytes())
	requireFixture(t, "testdata/layers-stored-"+storedFormat+".txt", writeCommands(t, server.Client()))

	for _, name := range must(filepath.Glob("testdata/layers-export-*.gz")) {
		app := openApp(t, testkit.StartRedis(t).URL(), specimenApp, store.Keys{})
		archive := must(Verify(t.Context(), bytes.NewReader(must(os.ReadFile(name))), io.Discard))
		must(archive.Import(t.Context(), []*store.App{app}, false, io.Discard))
		assertLayers(t, app)
	}
	for _, name := range must(filepath.Glob("testdata/layers-stored-*.txt")) {
		app := testkit.App(t)
		runCommands(t, string(must(os.ReadFile(name))), app)
		assertLayers(t, openApp(t, testkit.RedisURL(t), app, store.Keys{}))
	}
}
