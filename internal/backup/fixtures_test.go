package backup

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit"
)

func eachFixture(t *testing.T, pattern string, test func(*testing.T, []byte, facts)) {
	names := must(filepath.Glob(pattern))
	require.NotEmpty(t, names)
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			var f facts
			require.NoError(t, json.Unmarshal(must(os.ReadFile(factsFile(name))), &f))
			test(t, must(os.ReadFile(name)), f)
		})
	}
}

func TestEveryExportFormatOpens(t *testing.T) {
	t.Parallel()
	eachFixture(t, "testdata/export-*.gz", func(t *testing.T, fixture []byte, f facts) {
		ctx, app := t.Context(), openApp(t, testkit.StartRedis(t).URL(), specimenApp, apps.Keys{})
		archive := must(Verify(ctx, bytes.NewReader(fixture), io.Discard))

		summary := must(archive.Import(ctx, []*apps.App{app}, false, io.Discard))
		must(archive.Import(ctx, []*apps.App{app}, true, io.Discard)) // a repeat adds nothing

		assert.Equal(t, Summary{specimenApp: {
			"key sets": 1, "URL groups": 1, "queues": 2, "flow-control keys": 1, "deduplication keys": 1,
			"debounce keys": 1, "large bodies": 5, "schedules": 2, "dead letters": 2, "messages": 10, "workflow runs": 2,
		}}, summary)
		delete(f.Messages, "delivered") // history is not exported
		assertMessages(t, app, f, map[string]message.Phase{"dead": message.Dead})
		assertSettings(t, app, f)
		assert.Equal(t, []message.Receipt{{ID: f.Messages["delayed"].ID, Deduplicated: true}}, must(queue.Publish(ctx, app, deduplicated())))

		successor := must(queue.Publish(ctx, app, debounced()))[0]
		assert.Equal(t, message.Cancelled, must(queue.Get(ctx, app, f.Messages["debounced"].ID)).Phase)
		f.Messages["debounced"] = messageFacts{ID: successor.ID}
		assertDrains(t, app, f)
	})
}

func TestEveryStoredFormatOpens(t *testing.T) {
	t.Parallel()
	eachFixture(t, "testdata/stored-*.txt", func(t *testing.T, fixture []byte, f facts) {
		name := testkit.App(t)
		runCommands(t, string(fixture), name)

		app := openApp(t, testkit.RedisURL(t), name, apps.Keys{})

		_, backlog, err := stats.Totals(t.Context(), app)
		require.NoError(t, err)
		assert.Positive(t, backlog.OldestAge)
		assert.Equal(t, stats.Backlog{Delayed: 6, Due: 4, InFlight: 1, DeadLetters: 2, LiveRuns: 1, OldestAge: backlog.OldestAge}, backlog)
		assertMessages(t, app, f, map[string]message.Phase{"dead": message.Dead, "delivered": message.Delivered, "in-flight": message.InFlight})
		assertSettings(t, app, f)
		for name, want := range map[string]string{"delivered": "CREATED ACTIVE DELIVERED", "dead": "CREATED ACTIVE ERROR FAILED", "retried": "CREATED ACTIVE ERROR RETRY"} {
			query := queue.Query{Filter: message.Filter{MessageIDs: []string{f.Messages[name].ID}}, Order: queue.OldestFirst, Count: 10}
			var states []string
			for _, event := range must(history.Events(t.Context(), app, query)).Items {
				states = append(states, string(event.State))
			}
			assert.Equal(t, strings.Fields(want), states, name)
		}
		assertDrains(t, app, f)
	})
}

// runCommands loads a stored-format fixture into the shared server, as app.
func runCommands(t *testing.T, commands, app string) {
	runCommandsOn(t, testkit.RedisURL(t), commands, app)
}

func runCommandsOn(t *testing.T, url, commands, app string) {
	connection := must(redisx.Dial(t.Context(), url))
	defer connection.Close()
	primary := must(connection.Primary(t.Context(), keyPrefix(app)))
	for line := range strings.Lines(strings.ReplaceAll(commands, keyPrefix(specimenApp), keyPrefix(app))) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		args := []any{command}
		for rest != "" {
			quoted := must(strconv.QuotedPrefix(rest))
			args, rest = append(args, must(strconv.Unquote(quoted))), strings.TrimSpace(rest[len(quoted):])
		}
		require.NoError(t, redisx.Direct(primary).Do(t.Context(), args...).Err(), line)
	}
}

// withBody returns c as it was published, with its body in place of a blob.
func withBody(t *testing.T, app *apps.App, c message.Content) message.Content {
	if c.Blob != nil {
		c.Body, c.Blob = must(queue.Body(t.Context(), app, &c)), nil
	}
	return c
}

// assertMessages expects the messages that phases leaves out to be waiting.
func assertMessages(t *testing.T, app *apps.App, f facts, phases map[string]message.Phase) {
	for name, known := range f.Messages {
		m := must(queue.Get(t.Context(), app, known.ID))
		want, phase := specimenMessages[name], message.Waiting
		if name == "failure-callback" {
			want.SourceDeadLetter = f.DeadLetter
		}
		if other, listed := phases[name]; listed {
			phase = other
		}
		assert.Equal(t, want, withBody(t, app, m.Content), name)
		assert.Equal(t, known, factsOf(m), name)
		assert.Equal(t, phase, m.Phase, name)
		assert.Equal(t, map[string]int{"retried": 1}[name], m.Retried, name)
	}
	letter := must(deadletters.Get(t.Context(), app, f.DeadLetter))
	assert.Equal(t, f.Messages["dead"].ID, letter.Message.ID)
	assert.Equal(t, specimenResponse, letter.Response)
}

func assertSettings(t *testing.T, app *apps.App, f facts) {
	ctx := t.Context()
	assert.Equal(t, specimenKeys, must(app.Keys(ctx)))
	assert.Equal(t, f.Times, settingTimes(t, app))

	group := must(groups.Get(ctx, app, specimenGroup.Name))
	assert.Equal(t, specimenGroup, groups.Group{Name: group.Name, Endpoints: group.Endpoints, Defaults: group.Defaults})

	queue := must(lanes.GetQueue(ctx, app, "reports"))
	assert.Equal(t, 4, queue.Parallelism)
	assert.True(t, queue.Paused)
	assert.Equal(t, 2, must(lanes.GetQueue(ctx, app, "orders")).Lag)

	flow, pinned := must(lanes.GetFlow(ctx, app, specimenFlow.Key)), specimenFlow
	pinned.Parallelism = 9
	assert.Equal(t, pinned, flow.Flow)
	assert.True(t, flow.Paused && flow.ParallelismPinned && !flow.RatePinned, "%+v", flow)

	for id, want := range specimenPlans {
		schedule := must(schedules.Get(ctx, app, id))
		want.Content.ScheduleID, schedule.Content = id, withBody(t, app, schedule.Content)
		assert.Equal(t, want, schedule.Plan)
		assert.Equal(t, id == "paused", schedule.Paused)
	}
}

// assertDrains lets everything go, and expects each unfinished message once.
func assertDrains(t *testing.T, app *apps.App, f facts) {
	ctx := t.Context()
	require.NoError(t, lanes.PauseFlow(ctx, ownerOf(app), specimenFlow.Key, false))
	require.NoError(t, lanes.ConfigureQueue(ctx, ownerOf(app), "reports", lanes.QueueSettings{Paused: new(false)}))
	must(queue.ReapLeases(ctx, app, must(app.Now(ctx)).Add(century)))
	for _, name := range []string{"delayed", "debounced", "retried", "callback", "failure-callback"} {
		require.NoError(t, queue.RunNow(ctx, app, f.Messages[name].ID), name)
	}

	var delivered []string
	for claims := claimAll(t, app); len(claims) > 0; claims = claimAll(t, app) {
		for _, claim := range claims {
			if claim.Run == nil {
				delivered = append(delivered, path.Base(claim.URL))
			}
			require.True(t, must(queue.Finish(ctx, app, claim.Lease, &message.Outcome{Verdict: message.Succeeded})))
		}
	}

	unfinished := slices.DeleteFunc(slices.Collect(maps.Keys(specimenMessages)), func(name string) bool { return name == "dead" || name == "delivered" })
	assert.ElementsMatch(t, unfinished, delivered)
	assert.Less(t, slices.Index(delivered, "in-flight"), slices.Index(delivered, "parked-in-queue"))
	assert.Equal(t, 1, must(deadletters.Delete(ctx, ownerOf(app), f.DeadLetter)))
	assertRunsGoOn(t, app)
	assert.Zero(t, must(AppSize(ctx, app)))
}
