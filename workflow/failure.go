package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// ErrNoCallback means that a run has no failure callback that could be sent again, or cancelled.
var ErrNoCallback = errors.New("the run's failure callback is not in a state for this")

// failureReport is the body of a failure callback. The store adds dlqId.
type failureReport struct {
	message.CallbackResponse

	URL             string `json:"url"`
	Method          string `json:"method"`
	SourceMessageID string `json:"sourceMessageId"`
	SourceBody      []byte `json:"sourceBody"` // the trigger's payload
	Retried         int    `json:"retried"`
	MaxRetries      int    `json:"maxRetries"`
	CreatedAt       int64  `json:"createdAt"`
	CallerIP        string `json:"callerIP"`

	RunID      string `json:"workflowRunId"`
	RunCreated int64  `json:"workflowCreatedAt"`
}

// draftFailureCallback returns nil for a run that has none.
func draftFailureCallback(ctx context.Context, app *apps.App, run *Run, trigger Data, failed *message.Message, response *message.Response) (*message.Draft, error) {
	if run.OnFailure == nil {
		return nil, nil
	}
	payload, err := Load(ctx, app, trigger)
	report := failureReport{
		CallbackResponse: response.ForCallback(),
		URL:              failed.RedactedURL(), Method: failed.Method, SourceMessageID: failed.ID, SourceBody: payload, Retried: failed.Retried, MaxRetries: failed.Retries,
		CreatedAt: failed.CreatedAt.UnixMilli(), CallerIP: failed.CallerIP, RunID: run.ID, RunCreated: run.Created,
	}
	if report.Status < http.StatusMultipleChoices { // the reason is ours, so say it as the SDK would
		report.Body = toJSON(map[string]string{"error": "Error", "message": response.Failure})
	} else if run.Python && !isJSONObject(report.Body) { // such as a proxy's page, on which that SDK would raise
		report.Body = toJSON(map[string]string{"error": "Error", "message": cmp.Or(string(report.Body), response.Failure)})
	}
	if report.Header == nil {
		report.Header = http.Header{}
	}

	d := &message.Draft{Content: *run.OnFailure, Delay: run.OnFailureDelay}
	d.Run, d.Trace, d.Body = &message.RunLink{Key: run.Key, Role: message.FailureCallback}, run.Delivery.Trace, toJSON(report)
	d.Redaction, d.Header = d.Redaction.With(run.Redaction()), headerOf(run, d.Header)
	d.Redaction.Body = d.Redaction.Body || len(d.Redaction.Events) > 0 || report.MentionsWebhook(payload)
	d.Header.Del(VersionHeader) // with it, SDKs before 1.0 take the report for a history
	d.Header.Set("Upstash-Workflow-Is-Failure", "true")
	d.Header.Set("Upstash-Workflow-Failure-Callback", "true")
	return d, unlessGone(err)
}

func isJSONObject(body []byte) bool {
	return json.Unmarshal(body, new(map[string]json.RawMessage)) == nil
}

// RunOf returns the run whose dead letter this is, or redisx.ErrNotFound for another message's.
func RunOf(ctx context.Context, app *apps.App, letter *message.DeadLetter) (*Run, error) {
	if letter.Message.Run == nil {
		return nil, redisx.ErrNotFound
	}
	return Get(ctx, app, letter.Message.Run.Key)
}

// CallBackAgain resends a failure callback that failed or was cancelled.
func CallBackAgain(ctx context.Context, app *apps.App, run *Run, letter *message.DeadLetter) error {
	d, err := draftFailureCallback(ctx, app, run, run.Entries[0].Data, letter.Message, &letter.Response)
	if d == nil || err != nil {
		return cmp.Or(err, ErrNoCallback)
	}
	d.SourceDeadLetter, d.Delay = letter.ID, 0
	if err = resendCallback(ctx, app, run, d); errors.Is(err, queue.ErrNotWaiting) {
		return ErrNoCallback
	}
	return err
}
