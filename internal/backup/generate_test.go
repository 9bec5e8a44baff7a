package backup

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/workflow"
)

var updateFixtures = flag.Bool("update-fixtures", false, "write the fixtures of formats that have none")

// facts are the ids and times, in Unix milliseconds, that the store chose for one
// fixture. They are kept beside it.
type facts struct {
	Messages   map[string]messageFacts
	DeadLetter string
	Times      map[string]int64
}

type messageFacts struct {
	ID           string
	Created, Due int64
}

func factsOf(m *message.Message) messageFacts {
	return messageFacts{m.ID, m.CreatedAt.UnixMilli(), m.NotBefore.UnixMilli()}
}

func TestCurrentFormatsHaveFixtures(t *testing.T) {
	// Not parallel, so that the other tests see what it writes.
	server := testkit.StartRedis(t)
	app := openSpecimen(t, server.URL())
	buildSpecimen(t, app)

	var export bytes.Buffer
	must(Export(t.Context(), &export, []*apps.App{app}, io.Discard))
	storedFormat := must(server.Client().HGet(t.Context(), keyPrefix(specimenApp)+"meta", "format").Result())

	for name, fixture := range map[string][]byte{
		fmt.Sprintf("testdata/export-%d.gz", version): export.Bytes(),
		"testdata/stored-" + storedFormat + ".txt":    writeCommands(t, server.Client()),
	} {
		requireFixture(t, name, fixture)
		requireFixture(t, factsFile(name), append(must(json.MarshalIndent(gatherFacts(t, app), "", "  ")), '\n'))
	}
}

// requireFixture writes a missing fixture if asked to. It never overwrites one.
func requireFixture(t *testing.T, name string, content []byte) {
	if _, err := os.Stat(name); *updateFixtures && os.IsNotExist(err) {
		require.NoError(t, os.WriteFile(name, content, 0o644))
	}
	require.FileExists(t, name, "run: go test ./internal/backup -update-fixtures")
}

func factsFile(fixture string) string {
	return strings.TrimSuffix(fixture, path.Ext(fixture)) + ".json"
}

func keyPrefix(app string) string { return "duepost:{" + app + "}:" }

func gatherFacts(t *testing.T, app *apps.App) facts {
	f := facts{Messages: map[string]messageFacts{}, Times: settingTimes(t, app)}
	for _, event := range must(history.Events(t.Context(), app, queue.Query{Count: 100})).Items {
		m := must(queue.Get(t.Context(), app, event.Message.ID))
		if m.Run == nil {
			f.Messages[path.Base(m.URL)] = factsOf(m)
		}
	}
	f.DeadLetter = must(deadletters.List(t.Context(), app, queue.Query{Count: 1})).Items[0].ID
	return f
}

func settingTimes(t *testing.T, app *apps.App) map[string]int64 {
	schedule := must(schedules.Get(t.Context(), app, "nightly"))
	group := must(groups.Get(t.Context(), app, specimenGroup.Name))
	return map[string]int64{
		"run created":        must(workflow.Latest(t.Context(), app, "waiting")).Created,
		"run's deadline":     must(workflow.Latest(t.Context(), app, "waiting")).Reserved[0].Due,
		"run failed":         must(workflow.Latest(t.Context(), app, "failed")).Ended,
		"schedule created":   schedule.CreatedAt.UnixMilli(),
		"schedule next tick": schedule.NextTick.UnixMilli(),
		"group created":      group.CreatedAt.UnixMilli(),
		"queue created":      must(lanes.GetQueue(t.Context(), app, "reports")).CreatedAt.UnixMilli(),
	}
}

// writeCommands lists the commands that rebuild every key without an expiry, one
// to a line, with the arguments quoted as in Go.
func writeCommands(t *testing.T, client *redis.Client) []byte {
	ctx := t.Context()
	var text bytes.Buffer
	for _, key := range slices.Sorted(slices.Values(must(client.Keys(ctx, "*").Result()))) {
		if must(client.PTTL(ctx, key).Result()) != -1 {
			continue
		}
		write := func(command string, args ...string) {
			fmt.Fprintf(&text, "%s %q", command, key)
			for _, arg := range args {
				fmt.Fprintf(&text, " %+q", arg)
			}
			text.WriteByte('\n')
		}
		switch kind := must(client.Type(ctx, key).Result()); kind {
		case "string":
			write("SET", must(client.Get(ctx, key).Result()))
		case "list":
			write("RPUSH", must(client.LRange(ctx, key, 0, -1).Result())...)
		case "set":
			write("SADD", must(client.SMembers(ctx, key).Result())...)
		case "hash":
			fields := must(client.HGetAll(ctx, key).Result())
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				write("HSET", field, fields[field])
			}
		case "zset":
			for _, z := range must(client.ZRangeWithScores(ctx, key, 0, -1).Result()) {
				write("ZADD", strconv.FormatFloat(z.Score, 'f', -1, 64), fmt.Sprint(z.Member))
			}
		case "stream":
			writeStream(t, client, key, write)
		default:
			require.Fail(t, "cannot write a key of this type", "%s is a %s", key, kind)
		}
	}
	return text.Bytes()
}

func writeStream(t *testing.T, client *redis.Client, key string, write func(string, ...string)) {
	info := must(client.XInfoStream(t.Context(), key).Result())
	require.Zero(t, info.Groups, "cannot write the consumer groups of %s", key)
	if info.Length == 0 {
		write("XADD", "MAXLEN", "0", info.LastGeneratedID, "", "")
	}
	// XRange would lose the order of the fields, which scripts rely on.
	for _, entry := range must(client.Do(t.Context(), "XRANGE", key, "-", "+").Slice()) {
		parts := entry.([]any)
		args := []string{parts[0].(string)}
		for _, field := range parts[1].([]any) {
			args = append(args, field.(string))
		}
		write("XADD", args...)
	}
	write("XSETID", info.LastGeneratedID)
}
