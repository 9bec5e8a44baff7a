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

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/topics"
)

// These fixtures hold what lies beside delivery: durable keys, a pull queue and a topic.

var layerRecords = []topics.Record{
	{Position: topics.Position{Topic: "events"}, Value: "first", Timestamp: 1000},
	{Position: topics.Position{Topic: "events", Offset: 1}, Key: "k", Value: "second", Headers: []topics.RecordHeader{{Key: "h", Value: "v"}}, Timestamp: 2000},
}

func replies(t *testing.T, app *apps.App, commands ...[]string) (all []any) {
	for _, result := range must(kv.Session{Space: kv.Durable(app)}.Pipeline(t.Context(), commands)) {
		require.NoError(t, result.Err)
		all = append(all, result.Reply)
	}
	return all
}

func buildLayers(t *testing.T, app *apps.App) {
	ctx := t.Context()
	replies(t, app, []string{"SET", "text", "\xff"}, []string{"HSET", "hash", "f", "v"}, []string{"ZADD", "board", "1.5", "m"})
	for _, body := range []string{"one", "two"} {
		must(queue.Publish(ctx, app, &message.Draft{Content: message.Content{Request: message.Request{Method: "POST", Retries: 2}, PullQueue: "jobs", Body: []byte(body)}}))
	}
	require.NoError(t, topics.Produce(ctx, ownerOf(app), append([]topics.Record{}, layerRecords...)))
	require.NoError(t, topics.Commit(ctx, app, topics.Consumer{Group: "g", Instance: "i"}, []topics.Position{{Topic: "events", Offset: 1}}))
}

func assertLayers(t *testing.T, app *apps.App) {
	ctx := t.Context()
	assert.Equal(t, []any{[]any{"board", "hash", "text"}, "\xff", "v", "1.5"},
		replies(t, app, []string{"KEYS", "*"}, []string{"GET", "text"}, []string{"HGET", "hash", "f"}, []string{"ZSCORE", "board", "m"}))
	assert.Equal(t, layerRecords, must(topics.Fetch(ctx, app, []topics.Position{{Topic: "events"}}, 0)))
	assert.EqualValues(t, 1, must(topics.Committed(ctx, app, "g", "events")))

	// As a running node would, for imported messages.
	must(queue.PromoteTimers(ctx, app))
	must(queue.ClaimReady(ctx, app, queue.Capacity{Slots: 10, Max: queue.Load{Requests: 10, Bytes: 1 << 20}}))
	var received []string
	for _, claim := range must(pull.Receive(ctx, app, "jobs", 10, time.Minute, 0)) {
		received = append(received, fmt.Sprintf("%s %d", claim.Body, claim.Retries))
	}
	assert.Equal(t, []string{"one 2", "two 2"}, received)
}

func TestEveryFormatOfTheLayersOpens(t *testing.T) {
	server := testkit.StartRedis(t)
	source := openSpecimen(t, server.URL())
	buildLayers(t, source)
	var export bytes.Buffer
	must(Export(t.Context(), &export, []*apps.App{source}, io.Discard))
	storedFormat := must(server.Client().HGet(t.Context(), keyPrefix(specimenApp)+"meta", "format").Result())
	requireFixture(t, fmt.Sprintf("testdata/layers-export-%d.gz", version), export.Bytes())
	requireFixture(t, "testdata/layers-stored-"+storedFormat+".txt", writeCommands(t, server.Client()))

	for _, name := range must(filepath.Glob("testdata/layers-export-*.gz")) {
		app := openApp(t, testkit.StartRedis(t).URL(), specimenApp, apps.Keys{})
		archive := must(Verify(t.Context(), bytes.NewReader(must(os.ReadFile(name))), io.Discard))
		must(archive.Import(t.Context(), []*apps.App{app}, false, io.Discard))
		assertLayers(t, app)
	}
	for _, name := range must(filepath.Glob("testdata/layers-stored-*.txt")) {
		app := testkit.App(t)
		runCommands(t, string(must(os.ReadFile(name))), app)
		assertLayers(t, openApp(t, testkit.RedisURL(t), app, apps.Keys{}))
	}
}
