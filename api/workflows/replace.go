package workflows

import (
	"errors"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/tracing"
	"github.com/duepost/duepost/workflow"
)

// successor drafts the run that takes a failed one's place.
type successor func(failed *workflow.Run) *workflow.Draft

// replace starts a successor, with the call's options overriding the run's own.
func (p *Protocol) replace(c *route.Call, letter *message.DeadLetter, succeed successor) (runJSON, workflow.Receipt, error) {
	failed, err := workflow.RunOf(c.Ctx(), c.App, letter)
	if err != nil {
		return runJSON{}, workflow.Receipt{}, err
	}
	run, options := succeed(failed), c.Request.Header.Clone()
	for _, name := range message.BodyHeaders {
		options.Del(name) // it describes this call's body
	}
	run.Delivery.Trace = tracing.Carry(c.Ctx())
	if err := p.applyOptions(c, options, run); err != nil {
		return runJSON{}, workflow.Receipt{}, err
	}
	receipt, err := workflow.Replace(c.Ctx(), c.App, letter.ID, run)
	return runJSON{ID: run.ID, Created: receipt.RunCreated}, receipt, err
}

// Resume resumes the run whose dead letter is being retried.
func (p *Protocol) Resume(c *route.Call, letter *message.DeadLetter) (message.Receipt, error) {
	_, receipt, err := p.replace(c, letter, workflow.Resume)
	return message.Receipt{ID: receipt.MessageID}, err
}

func (p *Protocol) replaceOne(succeed successor) route.Handler {
	return func(c *route.Call) error {
		f, err := readFailure(c, c.Param("id"))
		if err != nil {
			return err
		}
		run, _, err := p.replace(c, f.letter, succeed)
		if err != nil {
			return route.Missing(err, "workflow dead letter", f.letter.ID)
		}
		return c.OK(run)
	}
}

func (p *Protocol) replaceMany(succeed successor) route.Handler {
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
			if run, _, err := p.replace(c, f.letter, succeed); err == nil {
				reply.Runs = append(reply.Runs, run)
			} else if !errors.Is(err, redisx.ErrNotFound) { // or someone else got to it first
				return err
			}
		}
		return c.OK(reply)
	}
}
