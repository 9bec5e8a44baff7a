package workflow

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const waitersPerRead = 1000

// Waiter is a step that waits for an event, or did until now.
type Waiter struct {
	RunKey    string `msgpack:"key"`
	MessageID string `msgpack:"id"`
	Deadline  int64  `msgpack:"due"`

	Run *Run `msgpack:"-"`
}

// Notify wakes every step that waits for an event. One that begins to wait meanwhile is left waiting.
func Notify(ctx context.Context, app *apps.App, event string, data Data) (woken []Waiter, err error) {
	for turn := int64(0); ; {
		request := &runRequest{Op: "notify", Event: event, Data: &data, Limit: redisx.ScriptLimit.Count, Turn: turn}
		request.size.Count = redisx.ScriptLimit.Count / 4 // it may wake one run, or many
		if err := include(ctx, app, request, &data, queue.RefuseWhenFull); err != nil {
			return nil, err
		}
		result, err := advance(ctx, app, request)
		if err != nil {
			return nil, err
		}
		if woken, turn = append(woken, result.Woken...), result.Turn; len(result.Woken) < redisx.ScriptLimit.Count {
			return withRuns(ctx, app, woken)
		}
	}
}

// NotifyRun wakes a live run's first step that waits for an event. If there is
// none, it keeps the event for the next.
func NotifyRun(ctx context.Context, app *apps.App, runID, event string, data Data) ([]Waiter, error) {
	request := &runRequest{Op: "notify_run", ID: runID, Event: event, Data: &data, Limit: MaxKeptEvents}
	if err := include(ctx, app, request, &data, queue.RefuseWhenFull); err != nil {
		return nil, err
	}
	result, err := advance(ctx, app, request)
	if err != nil {
		return nil, err
	}
	return withRuns(ctx, app, result.Woken)
}

// TimeOut ends a step's wait, unless its event has come first.
func TimeOut(ctx context.Context, app *apps.App, step StepOfRun) error {
	_, err := sendRequest(ctx, app, endings.Of(app), &runRequest{Op: "time_out", Key: step.Key, Step: step.Step})
	return err
}

// Waiters returns the steps that wait for an event, those that have waited longest first.
func Waiters(ctx context.Context, app *apps.App, event string) (waiters []Waiter, _ error) {
	key := app.Key("waiters:" + event)
	for after := "0"; ; {
		members, err := app.Do(ctx, "ZRANGE", key, "("+after, "+inf", "BYSCORE", "LIMIT", 0, waitersPerRead, "WITHSCORES").Strings()
		if err != nil || len(members) == 0 {
			return waiters, err
		}
		var run *Run // whose steps lie side by side
		for pair := range slices.Chunk(members, 2) {
			runKey, step, _ := strings.Cut(pair[0], ":")
			if after = pair[1]; run == nil || run.Key != runKey {
				if run, err = only(runsInStore(ctx, app, []string{runKey})); errors.Is(err, redisx.ErrNotFound) {
					continue
				} else if err != nil {
					return nil, err
				}
			}
			for _, entry := range run.Reserved {
				if strconv.Itoa(entry.Step) == step {
					waiters = append(waiters, Waiter{runKey, entry.MessageID, entry.Due, run})
				}
			}
		}
	}
}

// withRuns fills in the waiters' runs, leaving out any that has ended and left the store already.
func withRuns(ctx context.Context, app *apps.App, waiters []Waiter) (found []Waiter, err error) {
	keys := make([]string, len(waiters))
	for i, waiter := range waiters {
		keys[i] = waiter.RunKey
	}
	runs, err := runsInStore(ctx, app, keys)
	for i, run := range runs {
		if waiters[i].Run = run; run != nil {
			found = append(found, waiters[i])
		}
	}
	return found, err
}
