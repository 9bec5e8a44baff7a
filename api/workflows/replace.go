package workflows

import (
	"errors"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

// replace starts a successor, with the call's options overriding the run's own.
func (p *Protocol) replace(c *route.Call, letterID string, succeed workflow.Successor) (runJSON, workflow.Receipt, error) {
	options := c.Request.Header.Clone()
	for _, name := range message.BodyHeaders {
		options.Del(name) // it describes this call's body
	}
	id, receipt, err := workflow.RetryRun(c.Ctx(), c.Caller, letterID, succeed, func(run *workflow.Draft) error { return p.applyOptions(c, options, run) })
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
		reply := struct {
			Runs   []runJSON `json:"workflowRuns"`
			Cursor string    `json:"cursor,omitempty"`
		}{[]runJSON{}, page.Cursor}
		for _, f := range page.Items {
			if run, _, err := p.replace(c, f.letter.ID, succeed); err == nil {
				reply.Runs = append(reply.Runs, run)
			} else if !errors.Is(err, redisx.ErrNotFound) { // or someone else got to it first
				return err
			}
		}
		return c.OK(reply)
	}
}
