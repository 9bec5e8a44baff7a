package workflows

import (
	"errors"
	"net/http"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

var deadLetterSelector = selector{
	idsName: "dlqIds",
	extra:   []string{"failureFunctionState", "responseStatus", "source", "url", "workflowCreatedAt", "workflowRunId"},
}

// failure is a failed run, without its entries, and its dead letter.
type failure struct {
	letter *message.DeadLetter
	run    *workflow.Run
}

func withRun(c *route.Call, letter *message.DeadLetter) (f failure, err error) {
	if f.letter = letter; letter.Message.Run == nil {
		return f, redisx.ErrNotFound
	}
	f.run, err = workflow.GetWithoutEntries(c.Ctx(), c.App, letter.Message.Run.Key)
	return f, err
}

func readFailure(c *route.Call, id string) (f failure, err error) {
	letter, err := deadletters.Get(c.Ctx(), c.App, id)
	if err == nil {
		f, err = withRun(c, letter)
	}
	return f, apps.Missing(err, "workflow dead letter", id)
}

// failures are a page of failed runs, and how they were chosen.
type failures struct {
	queue.Page[failure]
	selection message.Selection
}

func (f failures) letterIDs() []string {
	ids := make([]string, len(f.Items))
	for i, item := range f.Items {
		ids[i] = item.letter.ID
	}
	return ids
}

// selectFailures returns a page of what the call selects. An id that names nothing is an error if strict.
func selectFailures(c *route.Call, order queue.Order, strict bool) (page failures, err error) {
	s, err := deadLetterSelector.read(c)
	if err != nil {
		return page, err
	}
	page.selection = s.described()
	if s.byID {
		for _, id := range s.ids {
			if f, err := readFailure(c, id); err == nil {
				page.Items = append(page.Items, f)
			} else if strict || !errors.Is(err, redisx.ErrNotFound) {
				return page, err
			}
		}
		return page, nil
	}

	query := queue.Query{Filter: s.delivery, Order: order, Cursor: s.cursor}
	query.Filter.Runs, query.Filter.URLs = new(true), s.urls
	for range maxReadsForAPage {
		query.Count = s.count - len(page.Items)
		letters, err := deadletters.ListWith(c.Ctx(), c.App, query, workflow.LetterTerms(s.runIDs))
		if err != nil {
			return page, err
		}
		for _, letter := range letters.Items {
			if f, err := withRun(c, letter); err == nil && s.describes(f.run) {
				page.Items = append(page.Items, f)
			} else if err != nil && !errors.Is(err, redisx.ErrNotFound) {
				return page, err
			}
		}
		if page.Cursor, query.Cursor = letters.Cursor, letters.Cursor; page.Cursor == "" || len(page.Items) == s.count {
			break
		}
	}
	return page, nil
}

// maxReadsForAPage bounds the search for runs that match. A short page has a cursor to go on from.
const maxReadsForAPage = 100

type deadLetterJSON struct {
	*qstash.DeadLetterJSON
	runJSON
	WorkflowURL          string            `json:"workflowUrl"`
	FailureCallbackInfo  *callbackInfoJSON `json:"failureCallbackInfo,omitempty"`
	FailureFunctionState string            `json:"failureFunctionState,omitempty"`
}

type callbackInfoJSON struct {
	State           string      `json:"state"`
	ResponseStatus  int         `json:"responseStatus,omitempty"`
	ResponseBody    string      `json:"responseBody,omitempty"`
	ResponseHeaders http.Header `json:"responseHeaders,omitempty"`
}

func renderCallback(run *workflow.Run) *callbackInfoJSON {
	if run.Callback == nil {
		return nil
	}
	info := &callbackInfoJSON{State: callbackStates[run.Callback.Phase]}
	if r := run.CallbackResponse; r != nil && (run.Callback.Phase == workflow.RunSucceeded || run.Callback.Phase == workflow.RunFailed) {
		r := run.Redaction().RedactResponse(*r)
		info.ResponseStatus, info.ResponseBody, info.ResponseHeaders = r.Status, string(r.Body), r.Header
	}
	return info
}

// renderFailure shows the trigger's payload as the dead letter's body.
func renderFailure(c *route.Call, f failure) (*deadLetterJSON, error) {
	run, err := workflow.RunOf(c.Ctx(), c.App, f.letter)
	if err != nil {
		return nil, err
	}
	m := f.letter.Message
	if m.Body, err = workflow.Load(c.Ctx(), c.App, run.Entries[0].Data); err != nil && !errors.Is(err, redisx.ErrNotFound) {
		return nil, err
	}
	if run.OnFailure != nil {
		m.FailureCallback = &message.Callback{Request: run.OnFailure.Request}
	}
	letter, err := qstash.RenderDeadLetter(c, f.letter)
	rendered := &deadLetterJSON{DeadLetterJSON: letter, runJSON: runJSON{ID: run.ID, Created: run.Created}, WorkflowURL: run.Delivery.RedactedURL()}
	if info := renderCallback(run); info != nil {
		rendered.FailureCallbackInfo, rendered.FailureFunctionState = info, info.State
	}
	return rendered, err
}

// ListDeadLetters lists the failed runs.
func (*Protocol) ListDeadLetters(c *route.Call) error {
	page, err := selectFailures(c, queue.NewestFirst, false)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "messages", page.Page, renderFailure)
}

func getDeadLetter(c *route.Call) error {
	f, err := readFailure(c, c.Param("id"))
	return route.One(c, f, err, renderFailure)
}

func deleteDeadLetter(c *route.Call) error {
	f, err := readFailure(c, c.Param("id"))
	if err == nil {
		_, err = deadletters.DeleteSelected(c.Ctx(), c.Caller, message.Selection{f.letter.ID}, []string{f.letter.ID})
	}
	return c.Done(err)
}

func deleteDeadLetters(c *route.Call) error {
	page, err := selectFailures(c, queue.NewestFirst, false)
	if err != nil {
		return err
	}
	deleted, err := deadletters.DeleteSelected(c.Ctx(), c.Caller, page.selection.With("workflow", "true"), page.letterIDs())
	if err != nil {
		return err
	}
	return c.OK(struct {
		Deleted int    `json:"deleted"`
		Cursor  string `json:"cursor,omitempty"`
	}{deleted, page.Cursor})
}

func callBackAgain(c *route.Call) error {
	f, err := readFailure(c, c.Param("id"))
	if err == nil {
		err = workflow.ResendCallback(c.Ctx(), c.Caller, f.letter)
	}
	if errors.Is(err, workflow.ErrNoCallback) {
		return route.Invalid("only a failure callback that has failed or been cancelled can be sent again")
	} else if err != nil {
		return err
	}
	return c.OK(runJSON{ID: f.run.ID, Created: f.run.Created})
}

func cancelCallback(c *route.Call) error {
	f, err := readFailure(c, c.Param("id"))
	if err == nil {
		err = workflow.CancelCallback(c.Ctx(), c.Caller, f.run)
	}
	return c.Done(err)
}
