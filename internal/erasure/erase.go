package erasure

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

// maxDuration ends a call that is stuck, and so frees the app's lock.
const maxDuration = time.Hour

// Target is what to erase: one message, or all that has a label.
type Target struct {
	MessageID, Label string
}

// Erased counts what a call has erased.
type Erased struct {
	Messages, Runs int
}

// Erase removes the target's content for good, with that of its copies, its callbacks and
// its workflow runs. What is unfinished is cancelled first. It goes on if the caller leaves,
// and may be repeated after a failure.
func Erase(ctx context.Context, caller *apps.Caller, target Target) (erased Erased, err error) {
	if err := cmp.Or(caller.Require(auth.Manage), target.check()); err != nil {
		return erased, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := checkDatabase(ctx, caller.App); err != nil {
		return erased, err
	}
	_, err = caller.AuditBulk(ctx, "message.erase", target.selection(), func() (int, error) {
		err := exclusively(ctx, caller.App, func(ctx context.Context, r *round) (bool, error) { return r.gather(ctx, target) }, nil, &erased)
		if errors.Is(err, limits.ErrLocked) {
			err = apps.Errorf(apps.Conflict, "%v", err)
		}
		return erased.Messages, err
	})
	return erased, err
}

func (t Target) check() error {
	switch {
	case (t.MessageID == "") == (t.Label == ""):
		return apps.Errorf(apps.Invalid, "give either messageId or label")
	case t.Label != "":
		return apps.InvalidField("label", message.CheckLabels([]string{t.Label}))
	}
	return nil
}

func (t Target) selection() message.Selection {
	if t.Label != "" {
		return message.Selection{}.With("label", t.Label)
	}
	return message.Selection{t.MessageID}
}

// checkDatabase finds out that the database is down before anything is cancelled.
func checkDatabase(ctx context.Context, app *apps.App) (err error) {
	if db := app.Database(); db != nil {
		_, err = db.ID(ctx)
	}
	return err
}

// gatherer fills a round, and reports whether another must follow.
type gatherer func(context.Context, *round) (more bool, err error)

// ScrubLater takes the place of an erasure's scrub, unless it is nil. It is called before
// anything is erased, and must see to it that Scrub is called, even after a crash.
type ScrubLater func(context.Context) error

// Scrub removes what is left of erased content from the database's files and the store's.
// That holds up the history of every app.
func Scrub(ctx context.Context, app *apps.App) error {
	return inTurn(ctx, app, nil, func(context.Context, *round) (bool, error) { return false, nil })
}

// exclusively erases under the app's lock, and goes on if the caller leaves.
func exclusively(ctx context.Context, app *apps.App, gather gatherer, later ScrubLater, erased *Erased) error {
	ctx, cancel := context.WithTimeout(database.EvenIfFull(context.WithoutCancel(ctx)), maxDuration)
	defer cancel()
	return limits.WhileLocked(ctx, app, "erasure", rand.Text(), func(ctx context.Context) error { return erase(ctx, app, gather, later, erased) })
}

// erase works in rounds, so that a label may have any number of messages.
func erase(ctx context.Context, app *apps.App, gather gatherer, later ScrubLater, erased *Erased) error {
	unfinished, err := app.ReadHash(ctx, listName)
	if err == nil {
		err = eraseListed(ctx, app, unfinished, later)
	}
	for more := true; more && err == nil; {
		r := &round{app: app, listed: list{}}
		if more, err = gather(ctx, r); err == nil {
			err = eraseListed(ctx, app, r.listed, later)
		}
		if err == nil {
			erased.Messages, erased.Runs = erased.Messages+len(r.listed.messages()), erased.Runs+len(r.listed.of(aRun))
		}
	}
	if err != nil || later != nil {
		return err
	}
	if db := app.Database(); db != nil {
		if err := db.Scrub(ctx); err != nil {
			return err
		}
	}
	return app.RewriteLog(ctx)
}

func eraseListed(ctx context.Context, app *apps.App, listed list, later ScrubLater) error {
	if len(listed) == 0 {
		return nil
	}
	if later != nil {
		if err := later(ctx); err != nil {
			return err
		}
	}
	for _, step := range []func() error{
		func() error { return listed.save(ctx, app) },
		func() error { return deadletters.Erase(ctx, app, listed.of(aDeadLetter)) },
		func() error { return deadletters.Webhooks.Erase(ctx, app, listed.failedDeliveries()) },
		func() error { return eraseRuns(ctx, app, listed.of(aRun)) },
		func() error { return history.CopyAll(ctx, app) },
		func() error { return eraseInStore(ctx, app, listed) },
		func() error {
			return history.EraseCopied(ctx, app, append(listed.messages(), listed.answered()...), listed.eraseItem)
		},
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return app.Do(ctx, "UNLINK", app.Key(listName)).Err()
}

func eraseRuns(ctx context.Context, app *apps.App, keys []string) error {
	for _, key := range keys {
		if err := workflow.Erase(ctx, app, key); err != nil {
			return err
		}
	}
	return nil
}
