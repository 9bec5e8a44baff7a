package erasure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

const (
	// roundSize bounds how much of a label a node holds at once.
	roundSize = 10_000

	// abortWait outlasts the lease of a worker that has died.
	abortWait = 3 * queue.LeaseDuration
	abortPoll = 20 * time.Millisecond
)

// round gathers what is to be erased together, and ends what is unfinished of it.
type round struct {
	app    *apps.App
	listed list
	// fresh are the messages whose copies, callbacks and runs have yet to be looked for.
	fresh []*message.Message
}

// gather reports whether the target has more than one round takes.
func (r *round) gather(ctx context.Context, target Target) (more bool, err error) {
	if target.Label != "" {
		more, err = r.addLabelled(ctx, target.Label)
	} else if err = findByID(ctx, r.app, []string{target.MessageID}, r.add); err == nil && len(r.listed) == 0 {
		err = &apps.NotFoundError{Kind: "message", Name: target.MessageID}
	}
	if err == nil && len(r.fresh) > 0 && r.fresh[0].Webhook != nil { // which has no labels, copies or callbacks
		if err := r.addWholeWebhook(ctx, r.fresh[0].Webhook); err != nil {
			return false, err
		}
		return false, r.endWebhooks(ctx, r.fresh)
	}
	for err == nil && len(r.fresh) > 0 {
		sources := r.fresh
		r.fresh = nil
		err = r.follow(ctx, sources)
	}
	return more, err
}

func (r *round) add(m *message.Message) error {
	if !r.listed.has(m.ID) {
		r.listed[m.ID] = aMessage
		source := *m
		source.Body, source.Header = nil, nil
		r.fresh = append(r.fresh, &source)
	}
	return nil
}

var errRoundFull = errors.New("the round is full")

func (r *round) addLabelled(ctx context.Context, label string) (more bool, err error) {
	filter := message.Filter{Labels: []string{label}}
	err = findRuns(ctx, r.app, workflow.Query{Filter: filter, Matches: func(run *workflow.Run) bool {
		return filter.Matches(&message.Message{Content: run.Delivery})
	}}, func(run *workflow.Run) error {
		if len(r.listed) >= roundSize {
			return errRoundFull
		}
		return r.addRun(ctx, run.Key)
	})
	if err == nil {
		add := func(m *message.Message) error {
			if len(r.listed) >= roundSize {
				return errRoundFull
			}
			return r.add(m)
		}
		if err = findInStore(ctx, r.app, filter.Matches, add); err == nil {
			err = findInDatabase(ctx, r.app, filter, add)
		}
	}
	if errors.Is(err, errRoundFull) {
		return true, nil
	}
	return false, err
}

// addRun cancels a run, and adds it with its messages and the runs that were made from its data.
func (r *round) addRun(ctx context.Context, key string) error {
	if r.listed.has(key) {
		return nil
	}
	if _, err := workflow.Cancel(ctx, r.app, key); unlessGone(err) != nil {
		return err
	}
	run, err := workflow.Get(ctx, r.app, key)
	if err != nil {
		return unlessGone(err)
	}
	r.listed[key] = aRun
	if err := findByID(ctx, r.app, messagesOf(run), r.add); err != nil {
		return err
	}
	for _, entry := range slices.Concat(run.Entries, run.Dropped) {
		if entry.Child != nil {
			if err := r.addRun(ctx, entry.Child.Key); err != nil {
				return err
			}
		}
	}
	if run.Phase != workflow.RunFailed {
		return nil
	}
	return findRuns(ctx, r.app, workflow.Query{Predecessor: key}, func(successor *workflow.Run) error { return r.addRun(ctx, successor.Key) })
}

func messagesOf(run *workflow.Run) []string {
	ids := []string{run.Failed}
	if run.Callback != nil {
		ids = append(ids, run.Callback.MessageID)
	}
	for _, entry := range slices.Concat(run.Entries, run.Dropped) {
		ids = append(ids, entry.MessageID, entry.Call)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// follow ends messages, so that they make no more callbacks, and adds all that holds their content.
func (r *round) follow(ctx context.Context, sources []*message.Message) error {
	for _, m := range sources {
		if m.Run != nil {
			if err := r.addRun(ctx, m.Run.Key); err != nil {
				return err
			}
		}
	}
	if err := r.end(ctx, sources); err != nil {
		return err
	}
	for _, m := range sources {
		if m.Phase == message.Dead {
			r.listed[m.ID] = aDeadMessage
		}
		if m.DeadLetterID != "" {
			r.listed[m.DeadLetterID] = aDeadLetter
		}
	}
	return r.addDerived(ctx, sources)
}

// end cancels the messages, waits for their open requests to be aborted, and brings them up to date.
func (r *round) end(ctx context.Context, messages []*message.Message) error {
	open := map[string]*message.Message{}
	var ids []string
	for _, m := range messages {
		open[m.ID], ids = m, append(ids, m.ID)
	}
	if _, err := queue.Cancel(ctx, r.app, ids...); err != nil {
		return err
	}
	for deadline := time.Now().Add(abortWait); ; loop.Sleep(ctx, abortPoll) {
		views, err := queue.Views(ctx, r.app, ids)
		ids = nil
		for _, v := range views {
			m := open[v.ID]
			if m.Phase, m.DeadLetterID, m.UpdatedAt = v.Phase, v.DeadLetter, redisx.EntryTime(v.LastEntry); m.Phase == message.Cancelling {
				ids = append(ids, m.ID)
			}
		}
		if err != nil || len(ids) == 0 {
			return err
		} else if time.Now().After(deadline) {
			return apps.Errorf(apps.Conflict, "message %s is cancelled, but its request is still open: repeat the erasure when that has ended", ids[0])
		}
	}
}

func unlessGone(err error) error {
	if errors.Is(err, redisx.ErrNotFound) {
		return nil
	}
	return err
}
