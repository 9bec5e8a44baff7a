package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/workflow"
)

var runActions = map[string]action{
	"cancel-run": {
		Label: "Cancel", Question: "Cancel this run? No further step will run.", Danger: true,
		scope: auth.Manage, done: "The run is cancelled.", do: operation(workflow.CancelRunWithKey),
	},
	"resume-run": {
		Label: "Resume", scope: auth.Manage, done: "Resumed as a new run. Its finished steps do not run again.", do: retryRun(workflow.Resume),
	},
	"restart-run": {
		Label: "Restart", Question: "Start the run afresh from its payload? Every step runs again.",
		scope: auth.Manage, done: "Restarted as a new run.", do: retryRun(workflow.Restart),
	},
}

func retryRun(succeed workflow.Successor) func(*page, string) error {
	return func(p *page, letterID string) error {
		id, _, err := workflow.RetryRun(p.Ctx(), p.Caller, letterID, succeed, nil)
		if err != nil {
			return err
		}
		// The run has started, even if it cannot be read just now.
		p.next = root + "/runs?q=" + escaped(id)
		if run, err := workflow.Latest(p.Ctx(), p.App, id); err == nil {
			p.next = root + "/runs/" + run.Key
		}
		return nil
	}
}
