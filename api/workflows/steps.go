package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

const invokeHeader = "Upstash-Workflow-Invoke"

func isTrigger(publish qstash.Publish) bool {
	return isSet(publish.Options, "Upstash-Workflow-Init") && !isSet(publish.Options, invokeHeader)
}

func isCall(publish qstash.Publish) bool {
	return strings.EqualFold(publish.Options.Get("Upstash-Workflow-Calltype"), "toCallback")
}

// Submit starts runs, or adds steps to one.
func (p *Protocol) Submit(c *route.Call, publishes []qstash.Publish) ([]message.Receipt, error) {
	var stored []workflow.Receipt
	var err error
	switch triggers := len(slices.DeleteFunc(slices.Clone(publishes), func(p qstash.Publish) bool { return !isTrigger(p) })); triggers {
	case 0:
		stored, err = p.submitSteps(c, publishes)
		err = forTheSDK(c, err)
	case len(publishes):
		var runs []*workflow.Draft
		if runs, err = p.draftRuns(c, publishes); err == nil {
			stored, err = workflow.Start(c.Ctx(), c.App, runs...)
		}
	default:
		err = route.Invalid("a batch that starts workflow runs can hold nothing else")
	}

	receipts := make([]message.Receipt, len(stored))
	for i, receipt := range stored {
		receipts[i] = message.Receipt{ID: receipt.MessageID, Deduplicated: receipt.Deduplicated}
	}
	return receipts, err
}

// RefuseOversize makes the SDK fail a step's run, as a retry would only run the step again.
func (p *Protocol) RefuseOversize(options http.Header, err error) error {
	if isTrigger(qstash.Publish{Options: options}) {
		return err
	}
	return route.Errorf(http.StatusPreconditionFailed, "the step's result or request is too large: %v", err)
}

// forTheSDK gives a step's refusal the status that makes the SDK do the right
// thing. It takes a 400 to mean that the run is over, and answers a 412 by failing the run.
func forTheSDK(c *route.Call, err error) error {
	if err == nil {
		return nil
	}
	switch status, text := c.Explain(err); {
	case errors.Is(err, workflow.ErrRunEnded):
		return route.Invalid("%s", text)
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge:
		return route.Errorf(http.StatusPreconditionFailed, "%s", text)
	}
	return err
}

func (p *Protocol) submitSteps(c *route.Call, publishes []qstash.Publish) ([]workflow.Receipt, error) {
	if len(publishes) > workflow.MaxRunSteps {
		return nil, route.Invalid("a workflow run may have %d steps", workflow.MaxRunSteps)
	}
	var runID string
	steps := make([]*workflow.StepDraft, len(publishes))
	for i, publish := range publishes {
		id := strings.TrimSpace(publish.Options.Get(workflow.RunIDHeader))
		var err error
		switch {
		case isSet(publish.Options, invokeHeader) && len(publishes) > 1:
			err = route.Invalid("a workflow is invoked by a publish of its own")
		case isSet(publish.Options, invokeHeader):
			id, steps[i], err = p.readInvoke(c, publish)
		case isCall(publish):
			steps[i], err = p.readCall(c, publish)
		default:
			steps[i], err = readStep(c, publish)
		}
		if runID = cmp.Or(runID, id); err == nil && (id == "" || id != runID) {
			err = route.Invalid("a batch that holds a workflow run's steps can hold nothing else")
		}
		if err != nil {
			return nil, err
		}
	}
	return p.submit(c, runID, serveOptions(publishes[0]), steps...)
}

// newStep checks what every kind of step has.
func newStep(step workflow.StepJSON) (*workflow.StepDraft, error) {
	entry := workflow.Entry{Step: step.StepID, Type: step.StepType, Name: step.StepName, Concurrent: max(step.Concurrent, 1)}
	if step.StepID == 0 {
		entry.Step, entry.Plan = step.TargetStep, true
	}
	switch {
	case entry.Step < 1:
		return nil, route.Invalid("a step needs a stepId or a targetStep, counted from 1")
	case entry.Step > workflow.MaxRunSteps:
		return nil, route.Invalid("a workflow run may have %d steps", workflow.MaxRunSteps)
	case max(len(entry.Name), len(entry.Type)) > message.MaxKeyLength:
		return nil, route.Invalid("a step's name may have %d bytes", message.MaxKeyLength)
	}
	return &workflow.StepDraft{Entry: entry}, nil
}

// decode is lenient about fields, as the SDKs differ in what they add.
func decode(body []byte, into any) error {
	if err := json.Unmarshal(body, into); err != nil {
		return route.Invalid("the step is not valid JSON: %v", err)
	}
	return nil
}

// readStep reads a step that the workflow's own code has run, or a plan. Of its
// options only a sleep's are its own; the rest are the run's.
func readStep(c *route.Call, publish qstash.Publish) (*workflow.StepDraft, error) {
	var submitted workflow.StepJSON
	if err := decode(publish.Body, &submitted); err != nil {
		return nil, err
	}
	step, err := newStep(submitted)
	if err != nil {
		return nil, err
	}
	var sleep message.Draft
	err = qstash.ApplyForRun(c, http.Header{"Upstash-Delay": publish.Options["Upstash-Delay"], "Upstash-Not-Before": publish.Options["Upstash-Not-Before"]}, &sleep)
	step.Data, step.Delay, step.NotBefore = workflow.NewData(publish.Body), sleep.Delay, sleep.NotBefore

	if err == nil && step.Type == workflow.CreateWebhookStep && !step.Plan {
		step.Hook, err = hookOf(submitted)
	}
	return step, err
}

// hookOf returns the event of a webhook that the SDK has made up a URL for.
func hookOf(created workflow.StepJSON) (event string, err error) {
	var out string
	if err := decode(created.Out, &out); err != nil {
		return "", err
	}
	var webhook struct{ EventID string }
	if err := decode([]byte(out), &webhook); err != nil {
		return "", err
	}
	return webhook.EventID, checkID("a webhook's event id", webhook.EventID)
}

// readCall reads a request to a third party. Its response is appended here, which
// saves the round trip through the callback that the SDK asks for.
func (p *Protocol) readCall(c *route.Call, publish qstash.Publish) (*workflow.StepDraft, error) {
	about := func(name string) string {
		return publish.Options.Get("Upstash-Callback-Forward-Upstash-Workflow-" + name)
	}
	number, _ := strconv.Atoi(about("Stepid")) // newStep refuses a zero
	concurrent, _ := strconv.Atoi(about("Concurrent"))
	step, err := newStep(workflow.StepJSON{StepID: number, StepName: about("Stepname"), StepType: workflow.CallStep, Concurrent: concurrent})
	if err != nil {
		return nil, err
	}

	step.UTF8 = isPython(publish.Options)

	options := http.Header{"Upstash-Retries": {"0"}}
	for name, values := range publish.Options {
		isRuns := strings.HasPrefix(name, "Upstash-Callback") || strings.HasPrefix(name, failureCallback) || strings.Contains(name, "Upstash-Workflow-")
		if !isRuns {
			options[name] = values
		}
	}
	if timeout := strings.TrimSpace(options.Get("Upstash-Timeout")); timeout != "" && strings.Trim(timeout, "0123456789.") == "" {
		options.Set("Upstash-Timeout", timeout+"s")
	}
	publish.Options = options
	if step.Call, err = qstash.DraftForRun(c, publish); err != nil {
		return nil, err
	}
	step.Call.WholeResponse = workflow.MaxCallResponse
	return step, nil
}

// readInvoke reads a trigger for a child run, whose body names the step that waits for it.
func (p *Protocol) readInvoke(c *route.Call, publish qstash.Publish) (parentID string, step *workflow.StepDraft, err error) {
	var invoke struct {
		Body  string
		RunID string `json:"workflowRunId"`
		Step  workflow.StepJSON
	}
	if err := decode(publish.Body, &invoke); err != nil {
		return "", nil, err
	}
	if step, err = newStep(invoke.Step); err != nil {
		return "", nil, err
	}
	parent, err := workflow.Live(c.Ctx(), c.App, invoke.RunID)
	if err != nil {
		return "", nil, err
	}
	if parent.Depth+1 >= workflow.MaxInvokeDepth {
		return "", nil, route.Invalid("workflow runs may invoke each other to a depth of %d", workflow.MaxInvokeDepth-1)
	}

	publish.Body = []byte(invoke.Body)
	if step.Child, err = p.draftRun(c, publish); err != nil {
		return "", nil, err
	}
	step.Plan, step.Child.Depth = false, parent.Depth+1
	step.Child.Invoker = &workflow.Invoker{ID: parent.ID, URL: parent.Delivery.URL, Created: parent.Created}
	step.Child.Delivery.Redaction = step.Child.Delivery.Redaction.With(parent.Redaction()) // it is made of the parent's data
	return parent.ID, step, nil
}
