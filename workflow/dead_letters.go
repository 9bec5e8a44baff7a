package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// LetterOwner lets the dead letters of runs move to the database. Each run follows by itself: see Move.
type LetterOwner struct{}

// Handover implements deadletters.Owner.
func (LetterOwner) Handover(ctx context.Context, app *apps.App, letter *message.DeadLetter) (deadletters.Handover, error) {
	handover := deadletters.Handover{Note: letter.ID}
	run, err := only(runsInStore(ctx, app, []string{letter.Message.Run.Key}))
	if err == nil {
		handover.Terms = []string{hashedTerm(idTerm, run.ID)}
	} else if errors.Is(err, redisx.ErrDamaged) {
		err = nil
	}
	return handover, unlessGone(err)
}

// LetterTerms narrows deadletters.ListWith to the runs with some ids, if any are given.
func LetterTerms(runIDs []string) [][]string {
	if len(runIDs) == 0 {
		return nil
	}
	return (&Query{IDs: runIDs}).search().Terms
}

// errReadAgain means that a run or its dead letter has moved since it was read.
var errReadAgain = fmt.Errorf("%w: the workflow run keeps moving", redisx.ErrUnavailable)

// maxReads is more than the moves that can come between one caller's reads and its script.
const maxReads = 5

// untilCurrent repeats work that reads a failed run and then acts on it, while a move comes in between.
func untilCurrent(work func() error) (err error) {
	for range maxReads {
		if err = work(); !errors.Is(err, errReadAgain) && !errors.Is(err, errBodyMissing) {
			break
		}
	}
	return err
}

// returningRun is a failed run that comes back from the database for a script to change it.
type returningRun struct {
	Spec                runSpec `msgpack:"spec"`
	deadletters.Removal `msgpack:",inline"`
}

// aimAt makes a request be about a failed run, which has been read with its entries, wherever it is.
func (r *runRequest) aimAt(ctx context.Context, app *apps.App, run *Run) error {
	if r.Key = run.Key; !run.isMoved {
		return nil
	}
	letter, err := deadletters.Get(ctx, app, run.Letter)
	if err != nil {
		return err
	}
	r.Returning = &returningRun{newRunSpec(run.RunState, run.RunSettings, run.Entries), deadletters.RemovalOf(letter)}
	if run.CallbackResponse != nil {
		r.Returning.Spec.Response = redisx.Encode(run.CallbackResponse)
	}
	return includeAll(ctx, app, r, &r.Returning.Spec)
}

// submitLate offers a result to the failed run that is the latest with its id, if the
// store alone could not tell which that is. The step just runs again if this is refused.
func submitLate(ctx context.Context, app *apps.App, request *runRequest) (result runResult, err error) {
	if run, err := latestInStore(ctx, app, request.ID); unlessGone(err) != nil || (err == nil && !run.Outlasted) {
		return result, ErrRunEnded
	}
	lookUp, cancel := context.WithTimeout(ctx, databasePatience)
	defer cancel()
	latest, err := Latest(lookUp, app, request.ID)
	if err != nil || latest.Phase != RunFailed {
		return result, ErrRunEnded
	}
	err = untilCurrent(func() error {
		run, err := Get(ctx, app, latest.Key)
		if err == nil {
			err = request.aimAt(ctx, app, run)
		}
		if err == nil {
			result, err = advance(ctx, app, request)
		}
		return err
	})
	if errors.Is(err, redisx.ErrNotFound) {
		err = ErrRunEnded
	}
	return result, err
}
