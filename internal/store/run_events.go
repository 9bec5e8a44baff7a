package store

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// MaxWaitersListed bounds the answer of Waiters.
const MaxWaitersListed = 1000

// Waiter is a step that waits for an event, or did until now.
type Waiter struct {
	RunKey    string `msgpack:"key"`
	MessageID string `msgpack:"id"`
	Deadline  int64  `msgpack:"due"`

	Run *message.Run `msgpack:"-"`
}

// Notify wakes every step that waits for an event. One that begins to wait meanwhile is left waiting.
func (a *App) Notify(ctx context.Context, event string, data message.Data) (woken []Waiter, err error) {
	for turn := int64(0); ; {
		request := &runRequest{Op: "notify", Event: event, Data: &data, Limit: redisx.ScriptLimit.Count, Turn: turn}
		request.size.Count = redisx.ScriptLimit.Count / 4 // it may wake one run, or many
		if err := a.include(ctx, request, &data, refuseWhenFull); err != nil {
			return nil, err
		}
		result, err := a.advance(ctx, request)
		if err != nil {
			return nil, err
		}
		if woken, turn = append(woken, result.Woken...), result.Turn; len(result.Woken) < redisx.ScriptLimit.Count {
			return a.withRuns(ctx, woken)
		}
	}
}

// NotifyRun wakes a live run's first step that waits for an event. If there is
// none, it keeps the event for the next.
func (a *App) NotifyRun(ctx context.Context, runID, event string, data message.Data) ([]Waiter, error) {
	request := &runRequest{Op: "notify_run", ID: runID, Event: event, Data: &data, Limit: message.MaxKeptEvents}
	if err := a.include(ctx, request, &data, refuseWhenFull); err != nil {
		return nil, err
	}
	result, err := a.advance(ctx, request)
	if err != nil {
		return nil, err
	}
	return a.withRuns(ctx, result.Woken)
}

// TimeOut ends a step's wait, unless its event has come first.
func (a *App) TimeOut(ctx context.Context, step message.StepOfRun) error {
	_, err := a.request(ctx, settlements.Of(a), &runRequest{Op: "time_out", Key: step.Key, Step: step.Step})
	return err
}

// Waiters returns the steps that have waited longest for an event.
func (a *App) Waiters(ctx context.Context, event string) ([]Waiter, error) {
	members, err := a.Do(ctx, "ZRANGE", a.Key("waiters:"+event), 0, MaxWaitersListed-1).Strings()
	if err != nil {
		return nil, err
	}
	var waiters []Waiter
	for _, member := range members {
		key, step, _ := strings.Cut(member, ":")
		run, err := a.RunWithoutEntries(ctx, key)
		if errors.Is(err, redisx.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, entry := range run.Reserved {
			if strconv.Itoa(entry.Step) == step {
				waiters = append(waiters, Waiter{key, entry.MessageID, entry.Due, run})
			}
		}
	}
	return waiters, nil
}

// withRuns fills in the waiters' runs, leaving out any that has ended and been trimmed already.
func (a *App) withRuns(ctx context.Context, waiters []Waiter) (found []Waiter, err error) {
	keys := make([]string, len(waiters))
	for i, waiter := range waiters {
		keys[i] = waiter.RunKey
	}
	runs, err := a.runsWithoutEntries(ctx, keys)
	for i, run := range runs {
		if waiters[i].Run = run; run != nil {
			found = append(found, waiters[i])
		}
	}
	return found, err
}
