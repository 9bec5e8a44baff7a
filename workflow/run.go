package workflow

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// Limits on a workflow run.
const (
	MaxRunSteps = 1000
	// MaxRunBytes bounds its history: the payload, every step, and the events kept for it.
	MaxRunBytes   = 32 << 20
	MaxKeptEvents = 100
	// MaxInvokeDepth is the first depth of runs within runs that is refused.
	MaxInvokeDepth  = 100
	MaxCallResponse = 4 << 20
	MaxWebhookBody  = 1 << 20
)

// RunPhase is where a run, or its failure callback, is in its life.
type RunPhase string

// A run starts Running, and ends in one of the others.
const (
	Running      RunPhase = "running"
	RunSucceeded RunPhase = "succeeded"
	RunFailed    RunPhase = "failed"
	RunCancelled RunPhase = "cancelled"
)

// RunSettings are what a run's trigger chose, and what its steps have revised.
type RunSettings struct {
	// Delivery is the content of each step's message, which has no body of its own.
	Delivery message.Content `msgpack:"-"`

	OnFailure      *message.Content `msgpack:"f,omitempty"`
	OnFailureDelay time.Duration    `msgpack:"d,omitempty"`
	// LazyFetch means that the SDK asks for the history if a delivery comes without it.
	LazyFetch bool `msgpack:"l,omitempty"`
	// Revisable means that the options which an SDK sends with a step replace the trigger's.
	Revisable bool `msgpack:"r,omitempty"`
	// Python means that the workflow is known to be served by the Python SDK.
	Python bool `msgpack:"y,omitempty"`
	// RequiredHeaders names the headers by which the first answer must show that it is a workflow's.
	RequiredHeaders []string `msgpack:"p,omitempty"`
	Depth           int      `msgpack:"n,omitempty"`
	Invoker         *Invoker `msgpack:"i,omitempty"`
}

// Invoker is the run that started another.
type Invoker struct {
	ID      string `msgpack:"i"`
	URL     string `msgpack:"u"`
	Created int64  `msgpack:"c"`
}

// RunState is the part of a run that scripts keep. Its times are Unix milliseconds.
type RunState struct {
	// Key is the store's name for the run. ID is the caller's, and is free again once the run has ended.
	Key     string   `msgpack:"key"`
	ID      string   `msgpack:"id"`
	Phase   RunPhase `msgpack:"phase"`
	Created int64    `msgpack:"created"`
	Ended   int64    `msgpack:"ended,omitempty"`
	// Highest is the highest step number that has been submitted.
	Highest int `msgpack:"highest"`
	// UnknownSDK is set until the SDK has repeated a trigger that did not come from one.
	UnknownSDK bool `msgpack:"unknown_sdk,omitempty"`

	Reserved []Entry `msgpack:"reserved,omitempty"`
	Dropped  []Entry `msgpack:"dropped,omitempty"` // still reserved when it ended
	// Stragglers are requests that were open when it, or an earlier run with its ID, ended.
	Stragglers []Straggler `msgpack:"stragglers,omitempty"`

	// Hooks are its webhooks, each as "<id of the run that made it>/<event>".
	Hooks []string    `msgpack:"hooks,omitempty"`
	Kept  []KeptEvent `msgpack:"kept,omitempty"`

	Parent   *StepOfRun  `msgpack:"parent,omitempty"`
	Previous string      `msgpack:"previous,omitempty"` // the key of the last run with this ID
	Result   *Data       `msgpack:"result,omitempty"`
	Failed   string      `msgpack:"failed,omitempty"` // the message that became its dead letter
	Callback *CallbackOf `msgpack:"callback,omitempty"`

	Predecessor *Predecessor `msgpack:"predecessor,omitempty"`

	// Letter is the id of its dead letter, while that is in the database.
	Letter string `msgpack:"letter,omitempty"`
	// Outlasted means that a later run with its ID may have left the store before it.
	Outlasted bool `msgpack:"outlasted,omitempty"`
}

// Predecessor is the failed run that another resumes or restarts.
type Predecessor struct {
	Key     string `msgpack:"key"`
	ID      string `msgpack:"id"`
	Resumed bool   `msgpack:"resumed,omitempty"`
}

// HasHook reports whether an event comes by one of the run's webhooks.
func (s *RunState) HasHook(event string) bool {
	return event != "" && slices.ContainsFunc(s.Hooks, func(hook string) bool { return strings.HasSuffix(hook, "/"+event) })
}

// Redaction hides what the trigger asked for, and the run's webhooks. It holds for all that is made of the run's data.
func (r *Run) Redaction() message.Redaction {
	var own message.Redaction
	for _, hook := range r.Hooks {
		own.Events = append(own.Events, hook[strings.LastIndex(hook, "/")+1:])
	}
	return r.Delivery.Redaction.With(own)
}

// KeptEvent is an event that came before its wait.
type KeptEvent struct {
	Event string `msgpack:"event"`
	Data  Data   `msgpack:"data"`
}

// Straggler is a delivery that outlived its run.
type Straggler struct {
	MessageID string `msgpack:"id"`
	Lease     string `msgpack:"lease"`
}

// StepOfRun names a step by its run's key and its number.
type StepOfRun struct {
	Key  string `msgpack:"key"`
	Step int    `msgpack:"step"`
}

// CallbackOf is how a run's failure callback stands.
type CallbackOf struct {
	MessageID string   `msgpack:"id"`
	Phase     RunPhase `msgpack:"phase"`
}

// Run is a workflow run: its settings, and an append-only history.
type Run struct {
	RunState
	RunSettings
	// Entries is nil in a list of runs.
	Entries          []Entry
	CallbackResponse *message.Response

	isMoved bool // it was read from the database
}

// Entry is one item of a run's history. Each causes one delivery, and the first
// holds the trigger's payload. A step that waits for its result is an entry that
// has been reserved, and not yet appended.
type Entry struct {
	// MessageID is that of its delivery.
	MessageID string `msgpack:"id"`
	// Step counts from 1. A plan announces one branch of a parallel group, whose result follows.
	Step int  `msgpack:"step"`
	Plan bool `msgpack:"plan,omitempty"`

	Type       StepType `msgpack:"type"`
	Name       string   `msgpack:"name"`
	Concurrent int      `msgpack:"concurrent"`

	// Data is the step as it was submitted or, if it was reserved, what it waited for.
	Data   Data   `msgpack:"data"`
	Ending Ending `msgpack:"trait,omitempty"`

	// UTF8 means that the SDK takes a call's response as text, and not as a character for each byte.
	UTF8 bool `msgpack:"utf8,omitempty"`

	// What a reserved step waits for: an event, a call's message, or a child run.
	Event   string    `msgpack:"event,omitempty"`
	Call    string    `msgpack:"call,omitempty"`
	Child   *ChildRun `msgpack:"child,omitempty"`
	Timeout string    `msgpack:"timeout,omitempty"` // of a wait, as it was written

	// Began is when it was submitted, At when it was appended, and Due when its
	// delivery falls due or its wait runs out.
	Began int64 `msgpack:"began,omitempty"`
	At    int64 `msgpack:"at,omitempty"`
	Due   int64 `msgpack:"due,omitempty"`
	// RunCreated is when the run that submitted it began, if that was an earlier one.
	RunCreated int64 `msgpack:"run_created,omitempty"`
}

// earliestStart is when the run that submitted the entry began, or zero if that is not known.
func (e *Entry) earliestStart(holder *Run) int64 {
	if e.RunCreated == 0 && e.Began >= holder.Created {
		return holder.Created
	}
	return e.RunCreated
}

// IsAwaited reports whether the entry's result came from outside the workflow's code.
func (e *Entry) IsAwaited() bool {
	return e.Event != "" || e.Call != "" || e.Child != nil
}

// StepType is a kind of step. The names are the SDK's.
type StepType string

// The kinds that the server must tell apart.
const (
	InitialStep       StepType = "Initial"
	SleepForStep      StepType = "SleepFor"
	SleepUntilStep    StepType = "SleepUntil"
	CallStep          StepType = "Call"
	CreateWebhookStep StepType = "CreateWebhook"
)

// Ending says why an awaited step has no data.
type Ending string

// The traits.
const (
	TimedOut       Ending = "timed-out"
	ChildFailed    Ending = "failed"
	ChildCancelled Ending = "cancelled"
	Overflowed     Ending = "overflowed" // it would have made the history too long
)

// ChildRun is the run that a step has invoked.
type ChildRun struct {
	Key string `msgpack:"key"`
	ID  string `msgpack:"id"`
	// Redacted means that its result is not to be shown.
	Redacted bool `msgpack:"redacted,omitempty"`
}

// Data is bytes that pass through scripts if they are few, and are a blob otherwise.
type Data struct {
	Inline string `msgpack:"inline,omitempty"`
	Blob   string `msgpack:"blob,omitempty"`
	Size   int    `msgpack:"size"`

	// document is a blob's key in the database, once its run has moved there. isMoved means that it had.
	document string
	isMoved  bool
}

// NewData returns data that is not stored yet.
func NewData(bytes []byte) Data {
	return Data{Inline: string(bytes), Size: len(bytes)}
}

// CallResult is the data of a call's entry. It is stored as JSON.
type CallResult struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
}

// RunUpdate is what the end of an attempt does to its message's run, in the same step.
type RunUpdate struct {
	Link message.RunLink
	// Result is a call's, and Failed says how a failure callback went.
	Result Data
	Failed bool
}

// Unanswered returns the places of the entries from which a history goes on: its
// plans that have no result or, if there are none, its last entry.
func Unanswered(entries []Entry) (places []int) {
	hasResult := map[int]bool{}
	for _, e := range entries {
		hasResult[e.Step] = hasResult[e.Step] || !e.Plan
	}
	for place, e := range entries {
		if !hasResult[e.Step] {
			places = append(places, place)
		}
	}
	if len(places) == 0 {
		return []int{len(entries) - 1}
	}
	return places
}
