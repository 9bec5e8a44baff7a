package faults_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// tickPeriod is long enough that a busy machine does not count as downtime, which skips ticks.
const tickPeriod = 10 * time.Second

var everyTick = rig.Header{"Upstash-Cron": "*/10 * * * * *", "Upstash-Schedule-Id": "report"}

func TestNodeKilledOnTheTickLeavesOneMessage(t *testing.T) {
	t.Parallel()
	nodes, receiver := threeCronNodes(t), rig.NewReceiver(t)
	api := operate(t, nodes[0])
	api.Post("/v2/schedules/"+receiver.URL, everyTick, "report").OK()

	// The offsets spread the kills over reading the schedule, firing it and delivering.
	for i, offset := range []time.Duration{0, time.Millisecond, 3 * time.Millisecond} {
		time.Sleep(time.Until(nextTick().Add(offset)))
		nodes[i].Restart()
	}

	runs := endSchedule(t, api, nextTick())
	assert.GreaterOrEqual(t, len(runs), 4)
	api.awaitDelivered(len(runs))
	ids := messageIDs(receiver.All())
	assert.LessOrEqual(t, len(ids), len(runs)+len(nodes), "only a request that a kill cut short may be repeated")
	slices.Sort(ids)
	assert.Len(t, slices.Compact(ids), len(runs))
}

func TestScheduleReplacedAcrossTicksFiresOnceWithTheLatestBody(t *testing.T) {
	t.Parallel()
	nodes, receiver := threeCronNodes(t), rig.NewReceiver(t)
	api := operate(t, nodes[0])

	type replacement struct{ sent, acknowledged time.Time }
	var mu sync.Mutex
	replacements := map[string]replacement{} // by body
	replace := func(client *operator, body string) {
		sent := time.Now()
		if reply := client.insist(http.MethodPost, "/v2/schedules/"+receiver.URL, everyTick, body); assert.Equal(t, http.StatusOK, reply.Status) {
			mu.Lock()
			defer mu.Unlock()
			replacements[body] = replacement{sent, time.Now()}
		}
	}

	replace(api, "first")
	firstTick := nextTick()
	for range 3 {
		tick := nextTick()
		time.Sleep(time.Until(tick.Add(-200 * time.Millisecond)))
		acrossTheTick, stop := context.WithDeadline(t.Context(), tick.Add(200*time.Millisecond))
		var clients sync.WaitGroup
		for i := range 4 {
			client := operate(t, nodes[i%len(nodes)])
			clients.Go(func() {
				for turn := 0; acrossTheTick.Err() == nil; turn++ {
					replace(client, fmt.Sprintf("tick %d, client %d, turn %d", tick.Unix(), i, turn))
				}
			})
		}
		clients.Wait()
		stop()
	}
	replace(api, "last")

	runs := endSchedule(t, api, nextTick())
	assert.False(t, runs[0].tick.After(firstTick), "the first tick was lost")
	assert.Equal(t, "last", runs[len(runs)-1].body)
	var bodies []string
	for _, run := range runs {
		require.Contains(t, replacements, run.body)
		for body, other := range replacements {
			superseded := other.sent.After(replacements[run.body].acknowledged) && other.acknowledged.Before(run.tick)
			require.False(t, superseded, "%q was sent, though %q had replaced it before the tick", run.body, body)
		}
		bodies = append(bodies, run.body)
	}
	api.awaitDelivered(len(runs))
	assert.ElementsMatch(t, bodies, rig.Bodies(receiver.All()))
}

func threeCronNodes(t *testing.T) []*duepost.Server {
	t.Helper()
	options := optionsFor(t, testkit.RedisURL(t))
	return []*duepost.Server{duepost.Serve(t, options), duepost.Serve(t, options), duepost.Serve(t, options)}
}

func nextTick() time.Time { return time.Now().Truncate(tickPeriod).Add(tickPeriod) }

type scheduleRun struct {
	tick time.Time
	body string
}

// endSchedule deletes the schedule once it has fired for lastTick. It requires
// one message for every tick since the first, and returns them in order.
func endSchedule(t *testing.T, api *operator, lastTick time.Time) []scheduleRun {
	t.Helper()
	time.Sleep(time.Until(lastTick))
	rig.Await(t, "the last tick", func() bool {
		return slices.ContainsFunc(scheduleRuns(t, api), func(run scheduleRun) bool { return !run.tick.Before(lastTick) })
	})
	api.Delete("/v2/schedules/report").OK()

	runs := scheduleRuns(t, api)
	for i := 1; i < len(runs); i++ {
		require.Equal(t, tickPeriod, runs[i].tick.Sub(runs[i-1].tick), "a tick was lost or repeated: %v", runs)
	}
	return runs
}

func scheduleRuns(t *testing.T, api *operator) (runs []scheduleRun) {
	t.Helper()
	for _, log := range slices.Backward(api.logs("CREATED")) {
		body, err := base64.StdEncoding.DecodeString(log["body"].(string))
		require.NoError(t, err)
		runs = append(runs, scheduleRun{time.UnixMilli(int64(log["time"].(float64))).Truncate(tickPeriod), string(body)})
	}
	return runs
}
