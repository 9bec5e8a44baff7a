package workflows

import (
	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/workflow"
)

// getHistory serves a delivery that came without its history. It is not redacted,
// which is why it is not for a read token.
func getHistory(c *route.Call) error {
	c.Header("Content-Type", "application/json; charset=utf-8")
	return workflow.WriteHistory(c.Ctx(), c.App, rest(c, "id"), c.Writer)
}

// endRun cancels a run or, with cancel=false, completes it. Either may be repeated.
func endRun(c *route.Call) error {
	id := rest(c, "id")
	if err := checkID("a workflow run's id", id); err != nil {
		return err
	}
	cancel, err := qstash.ParseBool(c.DefaultQuery("cancel", "true"))
	if err != nil {
		return route.Invalid("cancel: %v", err)
	}
	if cancel {
		return c.Done(workflow.CancelRun(c.Ctx(), c.Caller, id))
	}
	result, err := c.BodyUpTo(workflow.MaxRunBytes / 2)
	if err != nil {
		return forTheSDK(c, err)
	}
	return c.Done(apps.Missing(workflow.Complete(c.Ctx(), c.App, id, workflow.NewData(result)), "workflow run", id))
}

var cancelSelector = selector{idsName: "workflowRunIds", extra: []string{"host", "path", "workflowUrlExactMatch"}, urlIsPrefix: true}

func cancelRuns(c *route.Call) error {
	s, err := cancelSelector.read(c)
	if err != nil {
		return err
	}
	cancelled := 0
	if !s.selectsNothing() {
		query := workflow.Query{IDs: s.ids, Matches: s.matches, Count: maxCount}
		if cancelled, err = workflow.CancelRuns(c.Ctx(), c.Caller, s.described(), query, qstash.CancelLimit(s.count)); err != nil {
			return err
		}
	}
	return c.OK(map[string]int{"cancelled": cancelled})
}
