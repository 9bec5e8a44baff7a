package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Report is what may be shown of a run: it is redacted as the trigger asked, and its webhooks are masked.
type Report struct {
	*Run
	Redacted *message.Content // of its deliveries
	Result   []byte
	// Steps are in order of their numbers, the first being the trigger.
	Steps []Step
	// Next are the deliveries that have not led to a step yet, or never did.
	Next       []Delivery
	DeadLetter *message.DeadLetter
	// CallbackErrors are the failed attempts of its failure callback.
	CallbackErrors []*message.Event
}

// Step is one step of a run, finished or not.
type Step struct {
	Entry
	// Group is the number of the first of the steps that it runs beside, or else its own.
	Group int
	// Start and End bound its work or its wait. End is zero until it is over.
	Start, End time.Time
	// Out is its result, as text.
	Out []byte

	Call     *message.Content // while the store still has the call's message
	Response *CallResult
	ChildRun *Run // without its entries, and with its Delivery as it may be shown
	// ChildPayload is what the child was invoked with.
	ChildPayload []byte
}

// Delivery is a message that brings an entry to the workflow.
type Delivery struct {
	*message.Message
	// StepName names the step that it runs or failed in, where that is known.
	StepName string
	Errors   []*message.Event
}

// LastError returns the response to the latest failed attempt, or nil if there was none.
func (d Delivery) LastError() *message.Response {
	if len(d.Errors) == 0 {
		return nil
	}
	return d.Errors[len(d.Errors)-1].Response
}

// Failure returns the response that failed the run, for as long as the store has it.
func (r *Report) Failure() *message.Response {
	if r.DeadLetter != nil {
		return &r.DeadLetter.Response
	}
	if i := slices.IndexFunc(r.Next, func(d Delivery) bool { return d.ID == r.Failed }); i >= 0 {
		return r.Next[i].LastError()
	}
	return nil
}

// NewReport reports on the run with a key.
func NewReport(ctx context.Context, caller *apps.Caller, key string) (*Report, error) {
	run, err := Get(ctx, caller.App, key)
	if err != nil {
		return nil, err
	}
	r := &reporter{caller: caller, app: caller.App, redaction: run.Redaction(), Report: &Report{Run: run}}
	if r.key, err = caller.RedactionKey(ctx); err != nil {
		return nil, err
	}
	r.Redacted = new(caller.Redacted(r.key, run.Delivery, nil))
	for _, add := range []func(context.Context) error{r.addResult, r.addSteps, r.addNext, r.addCallbackErrors} {
		if err := add(ctx); err != nil {
			return nil, err
		}
	}
	return r.Report, nil
}

type reporter struct {
	*Report
	caller    *apps.Caller
	app       *apps.App
	key       message.RedactionKey
	redaction message.Redaction
}

// unlessGone forgives the absence of what has been trimmed or removed.
func unlessGone(err error) error {
	if errors.Is(err, redisx.ErrNotFound) {
		return nil
	}
	return err
}

func (r *reporter) redact(bytes []byte) []byte {
	return r.redaction.RedactBody(r.key, bytes)
}

func (r *reporter) addResult(ctx context.Context) error {
	if r.Run.Result == nil {
		return nil
	}
	result, err := Load(ctx, r.app, *r.Run.Result)
	r.Result = r.redact(result)
	return unlessGone(err)
}

func (r *reporter) addSteps(ctx context.Context) error {
	plans, groups := map[int]Entry{}, map[int]int{}
	var previous int64
	for _, e := range slices.Concat(r.Entries, r.Reserved, r.Dropped) {
		if e.Plan {
			// A group's plans come together and in order, so each but the first follows one of its own.
			if plans[e.Step], groups[e.Step] = e, e.Step; plans[e.Step-1].Plan && e.Step < groups[e.Step-1]+plans[e.Step-1].Concurrent {
				groups[e.Step] = groups[e.Step-1]
			}
			continue
		}
		step := Step{Entry: e, Group: cmp.Or(groups[e.Step], e.Step)}
		step.Start, step.End = span(e, plans[e.Step], previous, e.earliestStart(r.Run))
		if err := r.describe(ctx, &step); unlessGone(err) != nil {
			return err
		}
		r.Steps, previous = append(r.Steps, step), max(previous, step.End.UnixMilli())
	}
	slices.SortFunc(r.Steps, func(a, b Step) int { return a.Step - b.Step })
	return nil
}

// span works out when a step ran. Only its submission is seen here, so it is
// taken to have begun when its plan was made, or the step before it ended. It
// began no earlier than its run, which leaves out the time until a resume.
func span(e, plan Entry, previous, earliest int64) (start, end time.Time) {
	began := e.Began
	switch isSleep := e.Type == SleepForStep || e.Type == SleepUntilStep; {
	case e.IsAwaited() && e.At == 0:
		return time.UnixMilli(began), time.Time{}
	case plan.Plan:
		began = plan.At
	case isSleep:
		return time.UnixMilli(began), time.UnixMilli(max(e.Due, e.At))
	case !e.IsAwaited() && previous > 0:
		began = min(previous, began)
	}
	return time.UnixMilli(max(began, earliest)), time.UnixMilli(e.At)
}

func (r *reporter) describe(ctx context.Context, step *Step) error {
	data, err := Load(ctx, r.app, step.Data)
	if err != nil {
		return err
	}
	step.Data = Data{Size: step.Data.Size} // only Out may be shown
	step.Name = r.redaction.RedactText(step.Name)
	switch {
	case step.Entry.Call != "":
		return r.describeCall(ctx, step, data)
	case step.Child != nil:
		return r.describeChild(ctx, step, data)
	case r.HasHook(step.Event):
		// The event's id is the secret in the webhook's URL. Its data has the sender's headers, so any redaction hides it.
		step.Event, step.Out = r.key.StandIn([]byte(step.Event)), r.redaction.With(message.Redaction{Body: r.redaction.WasAsked()}).RedactBody(r.key, data)
	case step.Step == 0 || step.Event != "":
		step.Event, step.Out = r.redaction.RedactText(step.Event), r.redact(data)
	default:
		step.Out = r.redact(outOf(data))
	}
	return nil
}

func outOf(submitted []byte) []byte {
	var step StepJSON
	var text string
	if json.Unmarshal(submitted, &step) != nil || json.Unmarshal(step.Out, &text) != nil {
		return step.Out
	}
	return []byte(text)
}

func (r *reporter) describeCall(ctx context.Context, step *Step, data []byte) error {
	if len(data) > 0 {
		if err := json.Unmarshal(data, &step.Response); err != nil {
			return err
		}
		step.Response.Body = r.redact(step.Response.Body)
		step.Response.Header = r.redaction.RedactResponse(message.Response{Header: step.Response.Header}).Header
		step.Out = step.Response.Body
	}
	call, err := queue.Get(ctx, r.app, step.Entry.Call)
	if err != nil {
		return err
	}
	body, err := queue.Body(ctx, r.app, &call.Content)
	step.Call = new(r.caller.Redacted(r.key, call.Content, body))
	return err
}

func (r *reporter) describeChild(ctx context.Context, step *Step, result []byte) error {
	redaction := r.redaction.With(message.Redaction{Body: step.Child.Redacted})
	child, err := Get(ctx, r.app, step.Child.Key)
	if err == nil {
		redaction = redaction.With(child.Redaction())
	}
	step.Out = redaction.RedactBody(r.key, result)
	if err != nil {
		return err
	}
	payload, err := Load(ctx, r.app, child.Entries[0].Data)
	step.ChildRun, step.ChildPayload, child.Entries = child, redaction.RedactBody(r.key, payload), nil
	child.Delivery = r.caller.Redacted(r.key, child.Delivery, nil)
	return err
}

func (r *reporter) addCallbackErrors(ctx context.Context) error {
	if r.Callback == nil {
		return nil
	}
	events, err := history.Timeline(ctx, r.app, r.Callback.MessageID)
	r.CallbackErrors = slices.DeleteFunc(events, func(e *message.Event) bool { return e.State != message.StateError })
	for _, event := range r.CallbackErrors {
		event.Response = new(r.redaction.RedactResponse(*event.Response))
	}
	return unlessGone(err)
}

func (r *reporter) addNext(ctx context.Context) error {
	if r.Phase == RunSucceeded {
		return nil
	}
	names := map[string]string{}
	var ids []string
	for _, place := range Unanswered(r.Entries) {
		e := r.Entries[place]
		isAwaited := func(reserved Entry) bool { return !e.Plan || reserved.Step == e.Step }
		if !slices.ContainsFunc(slices.Concat(r.Reserved, r.Dropped), isAwaited) {
			ids = append(ids, e.MessageID)
		}
		if e.Plan {
			names[e.MessageID] = e.Name
		}
	}
	if r.Failed != "" && !slices.Contains(ids, r.Failed) {
		ids = append(ids, r.Failed)
	}
	for _, id := range ids {
		if err := r.addDelivery(ctx, id, names[id]); unlessGone(err) != nil {
			return err
		}
	}
	return nil
}

// delivery returns one of the run's messages. The one in its dead letter outlasts the history.
func (r *reporter) delivery(ctx context.Context, id string) (*message.Message, error) {
	if id == r.Failed && r.Letter != "" {
		if letter, err := deadletters.Get(ctx, r.app, r.Letter); err == nil {
			return letter.Message, nil
		} else if unlessGone(err) != nil {
			return nil, err
		}
	}
	return queue.Get(ctx, r.app, id)
}

func (r *reporter) addDelivery(ctx context.Context, id, stepName string) error {
	m, err := r.delivery(ctx, id)
	if err != nil {
		return err
	}
	m.Content = r.caller.Redacted(r.key, m.Content, nil)
	events, err := history.Timeline(ctx, r.app, id)
	if unlessGone(err) != nil {
		return err
	}
	d := Delivery{Message: m, StepName: r.redaction.RedactText(stepName)}
	for _, event := range events {
		if event.State == message.StateError {
			event.Response = new(r.redaction.RedactResponse(*event.Response))
			d.Errors, d.StepName = append(d.Errors, event), cmp.Or(event.Response.Header.Get("Upstash-Error-Step-Name"), d.StepName)
		}
	}
	r.Next = append(r.Next, d)
	if id == r.Failed {
		if r.DeadLetter, err = deadletters.Get(ctx, r.app, cmp.Or(r.Letter, m.DeadLetterID)); err == nil {
			r.DeadLetter.Response = r.redaction.RedactResponse(r.DeadLetter.Response)
		}
	}
	return err
}
