// Package workflow runs Upstash Workflow's durable functions on duepost's messages.
//
// A run is its settings and an append-only history. Each entry of the history
// causes one delivery to the workflow's URL. There the SDK replays the function
// over the history, does at most one new step, and submits it through the API.
//
// Deliveries, third-party calls and failure callbacks are ordinary messages, with
// the usual timers, lanes, leases and retries. Attempt is all that the engine
// knows of this package.
package workflow

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// maxLoggedBody is how much of a call's response goes into the message's own log.
const maxLoggedBody = 16 << 10

// Send makes a claim's request with a body, and judges the answer.
type Send = func(body []byte) *message.Outcome

// Reserve waits until the node has the memory for a body of about that size.
type Reserve = func(bytes int) error

// Attempt makes one attempt at a message that belongs to a run. An error is the
// store's, and spends no retry.
func Attempt(ctx context.Context, app *apps.App, claim *queue.Claim, body []byte, reserve Reserve, send Send) (*message.Outcome, error) {
	switch claim.Run.Role {
	case message.ThirdPartyCall:
		// A call that was open when its run failed may end, but is not made again.
		if state, _, err := Progress(ctx, app, StepOfRun{Key: claim.Run.Key}); unlessGone(err) != nil {
			return nil, err
		} else if state.Phase != Running {
			return drop(ctx, app, claim)
		}
		return concludeCall(*claim.Run, send(body)), nil
	case message.FailureCallback:
		return concludeCallback(*claim.Run, send(body)), nil
	}
	return (&stepAttempt{app: app, claim: claim, reserve: reserve}).make(ctx, send)
}

// drop cancels a message whose run has ended.
func drop(ctx context.Context, app *apps.App, claim *queue.Claim) (*message.Outcome, error) {
	_, err := queue.Cancel(ctx, app, claim.ID)
	return &message.Outcome{Verdict: message.HandedBack}, err
}

// isLast reports whether an outcome ends its message.
func isLast(outcome *message.Outcome) bool {
	return outcome.Verdict == message.Succeeded || outcome.Verdict == message.GiveUp
}

// concludeCall makes a call's last response the step's result, whatever its status.
func concludeCall(link message.RunLink, outcome *message.Outcome) *message.Outcome {
	response := &outcome.Response
	if isLast(outcome) {
		result := CallResult{Status: response.Status, Header: response.Header, Body: response.Body}
		if response.Status == 0 {
			result = CallResult{Status: http.StatusBadGateway, Header: http.Header{"Content-Type": {"text/plain"}}, Body: []byte(response.Failure)}
		}
		outcome.ForOwner = &RunUpdate{Link: link, Result: NewData(toJSON(result))}
	}
	response.Body = response.Body[:min(len(response.Body), maxLoggedBody)]
	return outcome
}

func concludeCallback(link message.RunLink, outcome *message.Outcome) *message.Outcome {
	if isLast(outcome) {
		outcome.ForOwner = &RunUpdate{Link: link, Failed: outcome.Response.Failure != ""}
	}
	return outcome
}

func toJSON(value any) []byte {
	encoded, _ := json.Marshal(value) // ours hold nothing that can fail
	return encoded
}
