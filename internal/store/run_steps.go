package store

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// RunDraft is a run on its way into the store.
type RunDraft struct {
	ID string
	message.RunSettings
	// Entries is its history so far, and Deliver the places in it of those to deliver.
	Entries []message.Entry
	Deliver []int
	// Hooks and Kept are those of a run that it resumes.
	Hooks []string
	Kept  []message.KeptEvent

	Delay     time.Duration
	NotBefore time.Time

	// UnknownSDK asks the SDK to repeat the trigger, and BySDK says that it is doing so.
	UnknownSDK, BySDK bool
}

// RunReceipt is the store's answer to a trigger or a step.
type RunReceipt struct {
	MessageID    string `msgpack:"id"`
	RunCreated   int64  `msgpack:"created"`
	Deduplicated bool   `msgpack:"deduplicated"`
}

// runSpec is a run as lua/lib/run_starts.lua takes it.
type runSpec struct {
	State      message.RunState `msgpack:"state"`
	Entries    []message.Entry  `msgpack:"entries"`
	Deliver    []int            `msgpack:"deliver,omitempty"`
	Template   string           `msgpack:"template"`
	Settings   string           `msgpack:"settings"`
	FlowLimits *flowLimits      `msgpack:"flow_limits,omitempty"`
	dueTime    `msgpack:",inline"`
	BySDK      bool `msgpack:"by_sdk,omitempty"`

	Response string `msgpack:"response,omitempty"`
}

func newRunSpec(state message.RunState, settings message.RunSettings, entries []message.Entry) runSpec {
	delivery := &message.Draft{Content: settings.Delivery}
	delivery.Run = &message.RunLink{Key: state.Key, Role: message.StepDelivery}
	return runSpec{
		State: state, Entries: entries, Template: newRecord(delivery), Settings: redisx.Encode(&settings), FlowLimits: newFlowLimits(delivery.Flow),
	}
}

func (a *App) specOf(ctx context.Context, request *runRequest, d *RunDraft) (runSpec, error) {
	state := message.RunState{Key: message.NewID(""), ID: d.ID, UnknownSDK: d.UnknownSDK, Hooks: d.Hooks, Kept: d.Kept}
	spec := newRunSpec(state, d.RunSettings, d.Entries)
	spec.Deliver, spec.dueTime, spec.BySDK = d.Deliver, newDueTime(d.NotBefore, d.Delay), d.BySDK
	for _, place := range d.Deliver {
		spec.Entries[place].MessageID = message.NewMessageID()
	}
	request.size.Count, request.size.Bytes = request.size.Count+len(d.Entries), request.size.Bytes+len(spec.Template)+len(spec.Settings)
	for i := range spec.Entries {
		if err := a.include(ctx, request, &spec.Entries[i].Data, refuseWhenFull); err != nil {
			return spec, err
		}
	}
	return spec, nil
}

// StartRuns stores all the runs or none. One whose id is that of a live run is deduplicated.
func (a *App) StartRuns(ctx context.Context, drafts ...*RunDraft) ([]RunReceipt, error) {
	return a.startRuns(ctx, drafts, "")
}

// ReplaceRun starts a run and removes the dead letter of the one it replaces, as
// one step: of two callers, one gets ErrNotFound.
func (a *App) ReplaceRun(ctx context.Context, deadLetterID string, d *RunDraft) (RunReceipt, error) {
	receipts, err := a.startRuns(ctx, []*RunDraft{d}, deadLetterID)
	if err != nil {
		return RunReceipt{}, err
	}
	return receipts[0], nil
}

func (a *App) startRuns(ctx context.Context, drafts []*RunDraft, replaces string) ([]RunReceipt, error) {
	// A run that replaces a failed one takes over its room.
	if err := a.refusal.get(); len(drafts) == 0 || (err != nil && replaces == "") {
		return nil, err
	}
	request := &runRequest{Op: "start", Replaces: replaces, Specs: make([]runSpec, len(drafts))}
	for i, d := range drafts {
		var err error
		if request.Specs[i], err = a.specOf(ctx, request, d); err != nil {
			return nil, err
		}
	}
	result, err := a.advance(ctx, request)
	return result.Receipts, err
}

// StepDraft is a step on its way into its run. With a Call, a Child or an
// entry that names an event, it is reserved until its result comes.
type StepDraft struct {
	message.Entry
	// Delay or NotBefore holds back its delivery, or ends its wait.
	Delay     time.Duration
	NotBefore time.Time

	Call  *message.Draft
	Child *RunDraft
	// Hook names an event that may come by webhook from now on.
	Hook string
	// Revised is its run with the settings that hold from this step on, if they may have changed.
	Revised *message.Run
}

type submission struct {
	Entry   message.Entry `msgpack:"entry"`
	dueTime `msgpack:",inline"`
	Call    *draft   `msgpack:"call,omitempty"`
	Child   *runSpec `msgpack:"child,omitempty"`
	Hook    string   `msgpack:"hook,omitempty"`
	Revised *runSpec `msgpack:"revised,omitempty"`
}

// SubmitSteps adds all the steps to the live run with an id, or none. One that
// has been submitted before is deduplicated.
func (a *App) SubmitSteps(ctx context.Context, runID string, steps ...*StepDraft) ([]RunReceipt, error) {
	request := &runRequest{Op: "submit", ID: runID, Submissions: make([]submission, len(steps))}
	request.size.Count = len(steps)
	for i, step := range steps {
		s := &request.Submissions[i]
		s.Entry, s.dueTime, s.Hook = step.Entry, newDueTime(step.NotBefore, step.Delay), step.Hook
		s.Entry.MessageID = message.NewMessageID()
		if run := step.Revised; run != nil {
			s.Revised = new(newRunSpec(message.RunState{Key: run.Key}, run.RunSettings, nil))
			request.size.Bytes += len(s.Revised.Template) + len(s.Revised.Settings)
		}

		err := a.include(ctx, request, &s.Entry.Data, refuseWhenFull)
		if err == nil && step.Call != nil {
			err = a.attachCall(ctx, request, s, *step.Call)
		}
		if err == nil && step.Child != nil {
			s.Child = new(runSpec)
			*s.Child, err = a.specOf(ctx, request, step.Child)
			s.Entry.Child = &message.ChildRun{Key: s.Child.State.Key, ID: step.Child.ID, Redacted: step.Child.Delivery.Redaction.Body}
		}
		if err != nil {
			return nil, err
		}
	}
	result, err := a.advance(ctx, request)
	return result.Receipts, err
}

func (a *App) attachCall(ctx context.Context, request *runRequest, s *submission, call message.Draft) error {
	run, err := a.LiveRun(ctx, request.ID)
	if err != nil {
		return err
	}
	request.Key = run.Key
	call.Run = &message.RunLink{Key: run.Key, Role: message.ThirdPartyCall, Step: s.Entry.Step}
	call.Redaction = call.Redaction.With(run.Redaction()) // it is made of the run's data
	drafts, size, err := a.prepare(ctx, []*message.Draft{&call}, refuseWhenFull)
	if err != nil {
		return err
	}
	s.Call, s.Entry.Call, request.size.Bytes = &drafts[0], drafts[0].ID, request.size.Bytes+size.Bytes
	return nil
}
