package workflow

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Headers of the SDK's protocol, in their canonical spelling.
const (
	RunIDHeader      = "Upstash-Workflow-Runid"
	VersionHeader    = "Upstash-Workflow-Sdk-Version"
	UnknownSDKHeader = "Upstash-Workflow-Unknown-Sdk"
)

// maxSentHistory is the largest history that a delivery carries, if the SDK can
// fetch it instead. It is a request's even share of a worker's memory.
const maxSentHistory = 64 << 10

// pythonCannotFetch is how the Python SDK, which declares that it fetches a
// history, refuses a delivery without one. It has run no step by then.
const pythonCannotFetch = "Only first call can have an empty body"

const stragglerPoll = 100 * time.Millisecond

// stepAttempt delivers one entry of a run's history.
type stepAttempt struct {
	app     *apps.App
	claim   *queue.Claim
	reserve Reserve
	run     *Run
	history *liveHistory
	// entries ends at the one being delivered. The SDK picks its work from the
	// last, so it must not see any that came later.
	entries   []*liveEntry
	hasWaited bool // for the run's stragglers
}

func (a *stepAttempt) make(ctx context.Context, send Send) (*message.Outcome, error) {
	switch err := a.load(ctx); {
	case errors.Is(err, ErrRunEnded):
		return drop(ctx, a.app, a.claim)
	case err != nil:
		return nil, err
	case len(a.entries) == 0 || a.isAnswered():
		// An attempt that was cut short has done its work, and a recorded step must not run again.
		return &message.Outcome{Verdict: message.Succeeded}, nil
	case a.last().soFar.overflowed:
		reason := fmt.Sprintf("a step's result would take the run's history past %s", humanize.IBytes(MaxRunBytes))
		return a.fail(ctx, &message.Outcome{Response: message.Response{Failure: reason}})
	}

	a.claim.Header = a.header()
	outcome, err := a.deliver(ctx, send)
	if errors.Is(err, redisx.ErrNotFound) {
		return a.fail(ctx, &message.Outcome{Response: message.Response{Failure: "part of the run's history is missing from the store"}})
	} else if err != nil {
		return nil, err
	}
	if outcome.Verdict == message.HandedBack {
		return outcome, nil
	}
	return a.review(ctx, outcome)
}

func isOverflowed(e Entry) bool { return e.Ending == Overflowed }

// load reads the run. A delivery whose entry is only reserved has come because its wait has run out.
func (a *stepAttempt) load(ctx context.Context) (err error) {
	isOurs := func(e Entry) bool { return e.MessageID == a.claim.ID }
	if a.run, a.history, err = readLive(ctx, a.app, a.claim.Run.Key); err != nil {
		return err
	}
	if waiting := slices.IndexFunc(a.run.Reserved, isOurs); waiting >= 0 {
		if err := TimeOut(ctx, a.app, StepOfRun{Key: a.run.Key, Step: a.run.Reserved[waiting].Step}); err != nil {
			return err
		}
		return a.load(ctx)
	}
	a.entries = a.history.upTo(a.claim.ID)
	if len(a.run.Stragglers) == 0 || a.hasWaited {
		return nil
	}
	if err := a.awaitStragglers(ctx); err != nil {
		return err
	}
	a.hasWaited = true
	return a.load(ctx) // one of them may have brought the result that this delivery is for
}

// awaitStragglers waits while a step of an earlier run with the same id is still
// running, since the store cannot tell its submission from ours. It also waits
// for the open requests of a run that this one resumes, whose results it gets.
func (a *stepAttempt) awaitStragglers(ctx context.Context) error {
	for _, straggler := range a.run.Stragglers {
		for {
			found, err := queue.Views(ctx, a.app, []string{straggler.MessageID})
			if err != nil {
				return err
			} else if len(found) == 0 || (found[0].Phase != message.InFlight && found[0].Phase != message.Cancelling) {
				break
			}
			time.Sleep(stragglerPoll) // an ended ctx shows in the next read
		}
	}
	return nil
}

// last is the entry being delivered.
func (a *stepAttempt) last() *liveEntry { return a.entries[len(a.entries)-1] }

// expected returns the step that the SDK is to submit on getting the entry. It
// is zero for a parallel group's results until the last, which only inform its middleware.
func (a *stepAttempt) expected() (step int, isBranch bool) {
	switch last := a.last(); {
	case last.Plan:
		return last.Step, true
	case last.soFar.results <= last.soFar.highest:
		return 0, false
	default:
		return last.soFar.highest + 1, false
	}
}

func (a *stepAttempt) isAnswered() bool {
	step, isBranch := a.expected()
	if !isBranch {
		return step > 0 && a.run.Highest >= step
	}
	isResult := func(e Entry) bool { return e.Step == step && !e.Plan }
	return slices.ContainsFunc(a.run.Reserved, isResult) || slices.ContainsFunc(a.history.entries, func(e *liveEntry) bool { return isResult(e.Entry) })
}

// deliver sends the history, or leaves a large one for the SDK to fetch.
func (a *stepAttempt) deliver(ctx context.Context, send Send) (*message.Outcome, error) {
	if size := a.last().soFar.size; size > maxSentHistory {
		if a.run.LazyFetch && !a.run.Python {
			// Until its first step, nothing else shows that a run is Python's.
			if outcome := send(nil); !bytes.Contains(outcome.Response.Body, []byte(pythonCannotFetch)) {
				return outcome, nil
			}
		}
		if err := a.reserve(base64.StdEncoding.EncodedLen(size)); err != nil {
			return nil, err
		}
	}
	body, err := a.history.body(ctx, len(a.entries))
	if err != nil {
		return nil, err
	}
	return send(body), nil
}

func (a *stepAttempt) header() http.Header {
	header := headerOf(a.run, a.claim.Header)
	if a.run.UnknownSDK {
		header.Set(UnknownSDKHeader, "true")
	}
	return header
}

// headerOf returns forwarded with the headers that tell the SDK which run it is in.
func headerOf(run *Run, forwarded http.Header) http.Header {
	header := forwarded.Clone()
	if header == nil {
		header = http.Header{}
	}
	header.Set("Content-Type", "application/json")
	header.Set(VersionHeader, "1")
	header.Set(RunIDHeader, message.HeaderValue(run.ID))
	header.Set("Upstash-Workflow-Createdat", strconv.FormatInt(run.Created, 10))
	return header
}

// review judges an answer by what has become of the run, since only the SDK's
// calls to the API move a run on, and its status can mislead either way.
func (a *stepAttempt) review(ctx context.Context, outcome *message.Outcome) (*message.Outcome, error) {
	step, isBranch := a.expected()
	state, hasResult, err := Progress(ctx, a.app, StepOfRun{Key: a.run.Key, Step: step})
	if err != nil && !errors.Is(err, redisx.ErrNotFound) {
		return nil, err
	}
	if state.Phase != Running {
		a.history.name.cache().forget(a.history.name)
	}
	succeeded, response := outcome.Verdict == message.Succeeded, &outcome.Response

	switch movedOn := step > 0 && (hasResult || (!isBranch && state.Highest >= step)); {
	case state.Phase != Running && !succeeded:
		return drop(ctx, a.app, a.claim)
	case state.Phase != Running, movedOn, step == 0, a.run.UnknownSDK && !state.UnknownSDK:
		outcome.Verdict = message.Succeeded
	case succeeded && len(a.entries) == 1 && slices.ContainsFunc(a.run.RequiredHeaders, func(name string) bool { return response.Header.Get(name) == "" }):
		response.Failure = "the URL is not a workflow's: its answer did not come from the Workflow SDK"
		return a.fail(ctx, outcome)
	case succeeded:
		// The run would hang, as nothing else is going to be delivered.
		response.Failure = fmt.Sprintf("the workflow answered %d, but neither submitted a step nor ended the run", response.Status)
		outcome.Verdict, outcome.Wait = a.claim.AfterFailure(nil, time.Now())
	}
	if outcome.Verdict == message.GiveUp {
		return a.fail(ctx, outcome)
	}
	return outcome, nil
}

// fail makes the delivery the run's dead letter.
func (a *stepAttempt) fail(ctx context.Context, outcome *message.Outcome) (_ *message.Outcome, err error) {
	outcome.Verdict, outcome.ForOwner = message.GiveUp, &RunUpdate{Link: *a.claim.Run}
	outcome.FailureCallback, err = draftFailureCallback(ctx, a.app, a.run, a.history.entries[0].Data, a.claim.Message, &outcome.Response)
	return outcome, err
}
