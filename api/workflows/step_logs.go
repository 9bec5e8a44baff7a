package workflows

import (
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

type groupJSON struct {
	Type  string `json:"type"` // sequential, parallel or next
	Steps []any  `json:"steps"`
}

// deliveryJSON is what a step and a delivery that has led to none have in common.
type deliveryJSON struct {
	MessageID  string      `json:"messageId"`
	StepName   string      `json:"stepName,omitempty"`
	State      string      `json:"state"`
	Retries    int         `json:"retries"`
	RetryDelay string      `json:"retryDelay,omitempty"`
	Errors     []errorJSON `json:"errors,omitempty"`
}

type errorJSON struct {
	Error   string      `json:"error"`
	Status  int         `json:"status"`
	Body    string      `json:"body"`
	Headers http.Header `json:"headers,omitempty"`
	Time    int64       `json:"time"`
}

type stepLogJSON struct {
	deliveryJSON
	StepID     int               `json:"stepId,omitempty"`
	StepType   workflow.StepType `json:"stepType"`
	CallType   string            `json:"callType"`
	Out        string            `json:"out,omitempty"`
	Concurrent int               `json:"concurrent"`
	CreatedAt  int64             `json:"createdAt"`
	Headers    http.Header       `json:"headers"`

	SleepFor   int64 `json:"sleepFor,omitempty"`
	SleepUntil int64 `json:"sleepUntil,omitempty"`

	CallURL             string      `json:"callUrl,omitempty"`
	CallMethod          string      `json:"callMethod,omitempty"`
	CallHeaders         http.Header `json:"callHeaders,omitempty"`
	CallBody            string      `json:"callBody,omitempty"`
	CallResponseStatus  int         `json:"callResponseStatus,omitempty"`
	CallResponseHeaders http.Header `json:"callResponseHeaders,omitempty"`
	CallResponseBody    string      `json:"callResponseBody,omitempty"`

	WaitEventID         string `json:"waitEventId,omitempty"`
	WaitTimeout         *bool  `json:"waitTimeout,omitempty"`
	WaitTimeoutDuration string `json:"waitTimeoutDuration,omitempty"`
	WaitTimeoutDeadline int64  `json:"waitTimeoutDeadline,omitempty"`

	InvokedID      string      `json:"invokedWorkflowRunId,omitempty"`
	InvokedURL     string      `json:"invokedWorkflowUrl,omitempty"`
	InvokedCreated int64       `json:"invokedWorkflowCreatedAt,omitempty"`
	InvokedBody    string      `json:"invokedWorkflowRunBody,omitempty"`
	InvokedHeaders http.Header `json:"invokedWorkflowRunHeaders,omitempty"`
}

func renderSteps(r *workflow.Report, limit bodyLimit) []groupJSON {
	groups, group := []groupJSON{}, -1
	for _, step := range r.Steps {
		if step.Group != group {
			groups, group = append(groups, groupJSON{Type: "sequential"}), step.Group
		}
		last := &groups[len(groups)-1]
		if last.Steps = append(last.Steps, renderStep(r, &step, limit)); step.Concurrent > 1 {
			last.Type = "parallel"
		}
	}
	next := groupJSON{Type: "next"}
	for _, d := range r.Next {
		next.Steps = append(next.Steps, renderDelivery(&d, limit))
	}
	if len(next.Steps) > 0 {
		groups = append(groups, next)
	}
	return groups
}

func renderStep(r *workflow.Report, step *workflow.Step, limit bodyLimit) *stepLogJSON {
	log := &stepLogJSON{
		deliveryJSON: deliveryJSON{MessageID: step.MessageID, StepName: step.Name, State: "STEP_SUCCESS", Retries: r.Delivery.Retries, RetryDelay: r.Delivery.RetryDelay},
		StepID:       step.Step, StepType: step.Type, CallType: "step", Out: limit.text(step.Out), Concurrent: step.Concurrent,
		CreatedAt: step.Began, Headers: r.Redacted.Header,
	}
	if log.Headers == nil {
		log.Headers = http.Header{}
	}
	switch {
	case r.Phase == workflow.Running && (step.End.IsZero() || step.End.After(time.Now())):
		log.State = "STEP_PROGRESS"
	case step.End.IsZero() || (r.Phase == workflow.RunCancelled && step.End.UnixMilli() > r.Ended):
		log.State = "STEP_CANCELED"
	}

	switch {
	case step.Type == workflow.SleepForStep:
		log.SleepFor = step.End.Sub(step.Start).Truncate(10 * time.Millisecond).Milliseconds()
	case step.Type == workflow.SleepUntilStep:
		log.SleepUntil = step.End.UnixMilli()
	case step.Event != "":
		log.WaitEventID, log.WaitTimeoutDuration, log.WaitTimeoutDeadline = step.Event, step.Timeout, step.Due
		log.WaitTimeout = new(step.Ending == workflow.TimedOut)
	case step.Child != nil:
		if log.InvokedID = step.Child.ID; step.ChildRun != nil {
			child := step.ChildRun.Delivery
			log.InvokedURL, log.InvokedCreated, log.InvokedHeaders = child.URL, step.ChildRun.Created, child.Header
			log.InvokedBody = limit.text(step.ChildPayload)
		}
	}
	if call := step.Call; call != nil {
		log.CallURL, log.CallMethod, log.CallHeaders, log.CallBody = call.URL, call.Method, call.Header, limit.text(call.Body)
	}
	if response := step.Response; response != nil {
		log.CallResponseStatus, log.CallResponseHeaders, log.CallResponseBody = response.Status, response.Header, limit.text(response.Body)
	}
	return log
}

func renderDelivery(d *workflow.Delivery, limit bodyLimit) *deliveryJSON {
	log := &deliveryJSON{MessageID: d.ID, StepName: d.StepName, State: "STEP_PROGRESS", Retries: d.Retries, RetryDelay: d.RetryDelay}
	switch {
	case d.Phase == message.Dead:
		log.State = "STEP_FAILED"
	case d.Phase != message.Waiting && d.Phase != message.InFlight:
		log.State = "STEP_CANCELED"
	case d.Retried > 0:
		log.State = "STEP_RETRY"
	}
	log.Errors = renderErrors(d.Errors, limit)
	return log
}

func renderErrors(attempts []*message.Event, limit bodyLimit) (rendered []errorJSON) {
	for _, event := range attempts {
		r := event.Response
		rendered = append(rendered, errorJSON{r.Failure, r.Status, limit.text(r.Body), r.Header, event.Time.UnixMilli()})
	}
	return rendered
}
