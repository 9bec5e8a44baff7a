package alerts

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Options are what alerts need of a node.
type Options struct {
	// BaseURL starts the links in notices.
	BaseURL string
	// CanMail says that the node has an SMTP server.
	CanMail bool
	// Send makes one attempt for a message that is not stored.
	Send func(context.Context, *apps.App, *message.Draft) (*message.Outcome, error)
	// Speed divides every time that a trouble waits for. Only tests set it.
	Speed int
}

var options = apps.Shared[Options]{}

func optionsOf(app *apps.App) *Options {
	return options.Of(app.Store())
}

// Watcher looks at the apps that may be in trouble, and tells their alerts.
type Watcher struct {
	job  *apps.Job
	pace speed
	log  *slog.Logger

	running context.Context //nolint:containedctx // notices to a suspended app outlast their round
	sending sync.WaitGroup
}

// NewWatcher also gives the store's operations their options.
func NewWatcher(store *apps.Store, o Options, log *slog.Logger) *Watcher {
	*options.Of(store) = o
	w := &Watcher{pace: speed(o.Speed), log: log}
	w.job = apps.NewJobEvenIfSuspended(w.round)
	return w
}

// Run blocks until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	w.running = ctx
	w.job.Run(ctx)
	w.sending.Wait()
}

// Consider has an app looked at soon, if the store or this node has a sign of trouble for it.
func (w *Watcher) Consider(app *apps.App, storeHasSigns bool) {
	if storeHasSigns || hasLocalSigns(app) {
		w.job.After(app, w.pace.of(lookEvery))
	}
}

func (w *Watcher) round(ctx context.Context, app *apps.App) (time.Duration, error) {
	refusals := app.QuotaRefusals()
	l, err := newLook(ctx, app, w.pace)
	if err != nil {
		return 0, err
	}
	wasOpen := l.state.isOpen()
	if l.update(ctx, refusals); !wasOpen && len(l.state.Troubles)+len(l.signs.Incidents) == 0 {
		return loop.Never, nil
	}
	if err := w.tell(ctx, l); errors.Is(err, redisx.ErrChanged) {
		return w.pace.of(lookEvery) / 2, nil // another node was first
	} else if err != nil {
		return 0, err
	}
	countedRefusals.Of(app).set(refusals)

	switch {
	case !l.state.isOpen():
		return loop.Never, nil
	case l.state.count(func(t *tracked) bool { return !t.IsTold || !t.Cleared.IsZero() }) > 0:
		return w.pace.of(lookEvery), nil
	}
	return w.pace.of(slowLookEvery), nil
}

// tell stores the look's state together with the notices that it calls for.
func (w *Watcher) tell(ctx context.Context, l *look) error {
	isSuspended := l.app.Stopped() != nil
	withdrawn, err := l.updateOutbox(ctx, isSuspended)
	if err != nil {
		return err
	}
	due := l.state.Outbox.takeDue()
	drafts := make([]*message.Draft, len(due))
	for i, o := range due {
		drafts[i] = l.recipients[o.Recipient].draft(o.Notice)
	}
	if len(drafts)+len(l.signs.Incidents) == 0 && reflect.DeepEqual(l.state, decodeState(l.app, l.signs.State)) {
		return nil
	}
	if !isSuspended {
		return l.save(ctx, due, drafts)
	}
	// No worker sends a suspended app's messages, so this node does. They are stored
	// too, in case it fails or dies, and fall due only after its last attempt.
	for _, d := range drafts {
		d.Delay = w.pace.of(directAttemptsTake)
	}
	if err := l.save(ctx, due, drafts); err != nil {
		return err
	}
	for i, d := range drafts {
		w.sending.Go(func() { w.sendDirectly(l.app, d, due[i].MessageID) })
	}
	_, _ = queue.Cancel(ctx, l.app, withdrawn...) // at worst they are repeated
	return nil
}

// save publishes drafts, which are those of the notices that are due.
func (l *look) save(ctx context.Context, due []*outgoing, drafts []*message.Draft) error {
	encoded, _, err := queue.Prepare(ctx, l.app, drafts, queue.ForceWhenFull)
	if err != nil {
		return err
	}
	for i, o := range due {
		o.MessageID = encoded[i].ID
	}
	taken := map[string]int64{}
	for _, sign := range l.signs.Incidents {
		taken[sign.Key] = sign.Count
	}
	return l.app.RunRejectable(ctx, swapTroublesScript, map[string]any{
		"old_version": l.signs.Version, "version": message.NewID(""), "state": redisx.Encode(l.state),
		"is_open": l.state.isOpen(), "kept_for": endingsKeptFor.Milliseconds(), "taken": taken, "drafts": encoded,
	}, queue.Reasons)
}

// directAttemptsTake is more than sendDirectly's pauses and timeouts.
const directAttemptsTake = 15 * time.Minute

// sendDirectly cancels the stored message once it has delivered the draft.
func (w *Watcher) sendDirectly(app *apps.App, d *message.Draft, storedID string) {
	for _, pause := range []time.Duration{0, 10 * time.Second, time.Minute, 10 * time.Minute} {
		if !loop.Sleep(w.running, w.pace.of(pause)) || app.Removed() {
			return
		}
		// Later notices may have gone since it ended, and this one must not follow them.
		if held, err := queue.GetHeld(w.running, app, storedID); err == nil && (held[storedID] == nil || held[storedID].Phase != message.Waiting) {
			w.log.Debug("a notice needs no more direct attempts", "app", app.Name(), "message", storedID)
			return
		}
		if outcome, err := optionsOf(app).Send(w.running, app, d); err == nil && outcome.Verdict == message.Succeeded {
			_, _ = queue.Cancel(context.WithoutCancel(w.running), app, storedID) // at worst it is repeated
			return
		}
	}
	w.log.Warn("cannot deliver a notice to a suspended app's alert; it waits for the app to be resumed", "app", app.Name())
}
