package workflows

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

// overriding lets the call's options override a successor's own.
func (p *Protocol) overriding(c *route.Call) func(*workflow.Draft) error {
	options := c.Request.Header.Clone()
	for _, name := range message.BodyHeaders {
		options.Del(name) // it describes this call's body
	}
	return func(run *workflow.Draft) error { return p.applyOptions(c, options.Clone(), run) }
}

func (p *Protocol) replace(c *route.Call, letterID string, succeed workflow.Successor) (runJSON, workflow.Receipt, error) {
	id, receipt, err := workflow.RetryRun(c.Ctx(), c.Caller, letterID, succeed, p.overriding(c))
	return runJSON{ID: id, Created: receipt.RunCreated}, receipt, err
}

// Resume resumes the run whose dead letter is being retried.
func (p *Protocol) Resume(c *route.Call, letterID string) (string, error) {
	_, receipt, err := p.replace(c, letterID, workflow.Resume)
	return receipt.MessageID, err
}

func (p *Protocol) replaceOne(succeed workflow.Successor) route.Handler {
	return func(c *route.Call) error {
		run, _, err := p.replace(c, c.Param("id"), succeed)
		if err != nil {
			return err
		}
		return c.OK(run)
	}
}

func (p *Protocol) replaceMany(succeed workflow.Successor) route.Handler {
	return func(c *route.Call) error {
		page, err := selectFailures(c, queue.OldestFirst, true)
		if err != nil {
			return err
		}
		runs, err := workflow.RetryRuns(c.Ctx(), c.Caller, page.selection, page.letterIDs(), succeed, p.overriding(c))
		if err != nil {
			return err
		}
		reply := struct {
			Runs   []runJSON `json:"workflowRuns"`
			Cursor string    `json:"cursor,omitempty"`
		}{[]runJSON{}, page.Cursor}
		for _, run := range runs {
			reply.Runs = append(reply.Runs, runJSON{ID: run.ID, Created: run.RunCreated})
		}
		return c.OK(reply)
	}
}
