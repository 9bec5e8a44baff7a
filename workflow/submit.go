package workflow

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Draft is a run on its way into the store.
type Draft struct {
	ID string
	RunSettings
	// Entries is its history so far, and Deliver the places in it of those to deliver.
	Entries []Entry
	Deliver []int
	// Hooks and Kept are those of a run that it resumes.
	Hooks []string
	Kept  []KeptEvent

	Predecessor *Predecessor

	Delay     time.Duration
	NotBefore time.Time

	// UnknownSDK asks the SDK to repeat the trigger, and BySDK says that it is doing so.
	UnknownSDK, BySDK bool

	followsMoved bool // its predecessor was read from the database
}

// Receipt is the store's answer to a trigger or a step.
type Receipt struct {
	MessageID    string `msgpack:"id"`
	RunCreated   int64  `msgpack:"created"`
	Deduplicated bool   `msgpack:"deduplicated"`
}

// runSpec is a run as lua/lib/run_starts.lua takes it.
type runSpec struct {
	State         RunState          `msgpack:"state"`
	Entries       []Entry           `msgpack:"entries"`
	Deliver       []int             `msgpack:"deliver,omitempty"`
	Template      string            `msgpack:"template"`
	Settings      string            `msgpack:"settings"`
	FlowLimits    *queue.FlowLimits `msgpack:"flow_limits,omitempty"`
	queue.DueTime `msgpack:",inline"`
	BySDK         bool `msgpack:"by_sdk,omitempty"`

	Response string `msgpack:"response,omitempty"`
}

func newRunSpec(state RunState, settings RunSettings, entries []Entry) runSpec {
	delivery := &message.Draft{Content: settings.Delivery}
	delivery.Run = &message.RunLink{Key: state.Key, Role: message.StepDelivery}
	return runSpec{
		State: state, Entries: entries, Template: queue.NewRecord(delivery), Settings: redisx.Encode(&settings), FlowLimits: queue.NewFlowLimits(delivery.Flow),
	}
}

func specOf(ctx context.Context, app *apps.App, request *runRequest, d *Draft) (runSpec, error) {
	state := RunState{Key: message.NewID(""), ID: d.ID, UnknownSDK: d.UnknownSDK, Hooks: d.Hooks, Kept: d.Kept, Predecessor: d.Predecessor}
	spec := newRunSpec(state, d.RunSettings, d.Entries)
	spec.Deliver, spec.DueTime, spec.BySDK = d.Deliver, queue.NewDueTime(d.NotBefore, d.Delay), d.BySDK
	for _, place := range d.Deliver {
		spec.Entries[place].MessageID = message.NewMessageID()
	}
	err := includeAll(ctx, app, request, &spec)
	return spec, err
}

// Start stores all the runs or none. One whose id is that of a live run is deduplicated.
func Start(ctx context.Context, app *apps.App, drafts ...*Draft) ([]Receipt, error) {
	return startRuns(ctx, app, drafts, "")
}

// Replace starts a run and removes the dead letter of the one it replaces, as
// one step: of two callers, one gets ErrNotFound.
func Replace(ctx context.Context, app *apps.App, deadLetterID string, d *Draft) (Receipt, error) {
	receipts, err := startRuns(ctx, app, []*Draft{d}, deadLetterID)
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}

func startRuns(ctx context.Context, app *apps.App, drafts []*Draft, replaces string) ([]Receipt, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	// A run that replaces a failed one takes over its memory, if that is in the store.
	if replaces == "" || drafts[0].followsMoved {
		done, err := app.Admit(ctx, len(drafts), func() int { return estimateBytes(drafts) })
		if err != nil && !repeatsTrigger(ctx, app, drafts) {
			return nil, err
		}
		defer done()
	}
	request := &runRequest{Op: "start", Specs: make([]runSpec, len(drafts))}
	if replaces != "" {
		request.Replaces = &deadletters.Removal{Letter: replaces}
	}
	for i, d := range drafts {
		var err error
		if request.Specs[i], err = specOf(ctx, app, request, d); err != nil {
			return nil, err
		}
	}
	result, err := advance(ctx, app, request)
	for reads := 0; errors.Is(err, errReadAgain) && reads < maxReads; reads++ {
		var letter *message.DeadLetter
		if letter, err = deadletters.Get(ctx, app, replaces); err == nil {
			request.Replaces = new(deadletters.RemovalOf(letter))
			result, err = advance(ctx, app, request)
		}
	}
	return result.Receipts, err
}

func estimateBytes(drafts []*Draft) (bytes int) {
	for _, d := range drafts {
		bytes += 2 * queue.EstimateBytes(&d.Delivery) // the run, and its first delivery
		for i := range d.Entries {
			bytes += len(d.Entries[i].Data.Inline)
		}
	}
	return bytes
}

// repeatsTrigger reports whether an SDK is repeating the trigger of a run that has been accepted.
func repeatsTrigger(ctx context.Context, app *apps.App, drafts []*Draft) bool {
	if len(drafts) != 1 || !drafts[0].BySDK || errors.Is(app.StoreBlocked(), redisx.ErrUnavailable) {
		return false
	}
	run, err := Live(ctx, app, drafts[0].ID)
	return err == nil && run.UnknownSDK
}

// StepDraft is a step on its way into its run. With a Call, a Child or an
// entry that names an event, it is reserved until its result comes.
type StepDraft struct {
	Entry
	// Delay or NotBefore holds back its delivery, or ends its wait.
	Delay     time.Duration
	NotBefore time.Time

	Call  *message.Draft
	Child *Draft
	// Hook names an event that may come by webhook from now on.
	Hook string
	// Revised is its run with the settings that hold from this step on, if they may have changed.
	Revised *Run
}

type submission struct {
	Entry         Entry `msgpack:"entry"`
	queue.DueTime `msgpack:",inline"`
	Call          *queue.EncodedDraft `msgpack:"call,omitempty"`
	Child         *runSpec            `msgpack:"child,omitempty"`
	Hook          string              `msgpack:"hook,omitempty"`
	Revised       *runSpec            `msgpack:"revised,omitempty"`
}

// SubmitSteps adds all the steps to the live run with an id, or none. One that
// has been submitted before is deduplicated.
func SubmitSteps(ctx context.Context, app *apps.App, runID string, steps ...*StepDraft) ([]Receipt, error) {
	request := &runRequest{Op: "submit", ID: runID, Submissions: make([]submission, len(steps))}
	request.size.Count = len(steps)
	for i, step := range steps {
		s := &request.Submissions[i]
		s.Entry, s.DueTime, s.Hook = step.Entry, queue.NewDueTime(step.NotBefore, step.Delay), step.Hook
		s.Entry.MessageID = message.NewMessageID()
		if run := step.Revised; run != nil {
			s.Revised = new(newRunSpec(RunState{Key: run.Key}, run.RunSettings, nil))
			request.size.Bytes += len(s.Revised.Template) + len(s.Revised.Settings)
		}

		err := include(ctx, app, request, &s.Entry.Data, queue.RefuseWhenFull)
		if err == nil && step.Call != nil {
			err = attachCall(ctx, app, request, s, *step.Call)
		}
		if err == nil && step.Child != nil {
			s.Child = new(runSpec)
			*s.Child, err = specOf(ctx, app, request, step.Child)
			s.Entry.Child = &ChildRun{Key: s.Child.State.Key, ID: step.Child.ID, Redacted: step.Child.Delivery.Redaction.Body}
		}
		if err != nil {
			return nil, err
		}
	}
	result, err := advance(ctx, app, request)
	if errors.Is(err, ErrRunEnded) && app.Database() != nil && len(steps) == 1 && steps[0].isResult() {
		result, err = submitLate(ctx, app, request)
	}
	return result.Receipts, err
}

// isResult reports whether the step has been done, and starts nothing.
func (s *StepDraft) isResult() bool {
	return !s.Plan && s.Event == "" && s.Call == nil && s.Child == nil && s.Hook == ""
}

func attachCall(ctx context.Context, app *apps.App, request *runRequest, s *submission, call message.Draft) error {
	run, err := Live(ctx, app, request.ID)
	if err != nil {
		return err
	}
	request.Key = run.Key
	call.Run = &message.RunLink{Key: run.Key, Role: message.ThirdPartyCall, Step: s.Entry.Step}
	call.Redaction = call.Redaction.With(run.Redaction()) // it is made of the run's data
	drafts, size, err := queue.Prepare(ctx, app, []*message.Draft{&call}, queue.RefuseWhenFull)
	if err != nil {
		return err
	}
	s.Call, s.Entry.Call, request.size.Bytes = &drafts[0], drafts[0].ID, request.size.Bytes+size.Bytes
	return nil
}
