package console

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

const (
	// A run's timeline is drawn on a grid this wide.
	timelineWidth = 1000
	minStepWidth  = 4
	// maxOutOnPage is how much of each step's result the page holds.
	maxOutOnPage = 4 << 10
)

var runBadges = map[workflow.RunPhase]badge{
	workflow.Running: {"Running", "busy"}, workflow.RunSucceeded: {"Succeeded", "good"},
	workflow.RunFailed: {"Failed", "bad"}, workflow.RunCancelled: {"Cancelled", "quiet"},
}

// RunStates are the choices of the filter by state.
func (*page) RunStates() map[workflow.RunPhase]badge { return runBadges }

type runRow struct {
	*workflow.Run
	Badge   badge
	Started time.Time
	Took    time.Duration
}

func newRunRow(run *workflow.Run) runRow {
	row := runRow{run, runBadges[run.Phase], time.UnixMilli(run.Created), time.Duration(run.Ended-run.Created) * time.Millisecond}
	if run.Phase == workflow.Running {
		row.Took = time.Since(row.Started)
	}
	return row
}

func listRuns(p *page) error {
	phase := workflow.RunPhase(strings.ToLower(p.field("state")))
	if _, known := runBadges[phase]; !known && phase != "" {
		return route.Invalid("State: %.40q is not running, succeeded, failed or cancelled", phase)
	}
	query := workflow.Query{OnlyLive: phase == workflow.Running, Cursor: p.field("cursor"), Count: rowsPerPage, Deadline: time.Now().Add(searchTime)}
	query.Predecessor = p.field("original")
	if phase != "" {
		query.Phases = []workflow.RunPhase{phase}
	}
	query.Matches = func(run *workflow.Run) bool {
		return p.isSought(run.ID + " " + run.Delivery.RedactedURL() + " " + strings.Join(run.Delivery.Labels, " "))
	}
	// A whole id is looked up, however old its run.
	if id := p.field("q"); id != "" {
		if isKnown, err := workflow.IsKnown(p.Ctx(), p.App, id); err != nil {
			return err
		} else if isKnown {
			query.IDs = []string{id}
		}
	}

	runs, err := workflow.List(p.Ctx(), p.App, query)
	if err != nil {
		return err
	}
	var list nameList[runRow]
	for _, run := range runs.Items {
		list.Rows = append(list.Rows, newRunRow(run))
	}
	if runs.Cursor != "" {
		list.More = &more{Link: p.With("cursor", runs.Cursor), Unfinished: len(list.Rows) < rowsPerPage}
	}
	return p.show("runs", "Workflow runs", list)
}

type runPage struct {
	runRow
	Report  *workflow.Report
	Bars    []stepBar
	Failure *message.Response
	// FailureCallback is how that stands, if the run has sent one.
	FailureCallback *badge
	// Successor took its place. If that is Unsought, a longer search may yet find one.
	Successor *runRow
	Unsought  bool
}

// NameOf names the step that a delivery runs. The SDK names one that throws, unless the error is non-retryable.
func (v runPage) NameOf(d workflow.Delivery) string {
	switch {
	case d.StepName != "":
		return d.StepName
	case len(d.Errors) == 0:
		return "Next step"
	case len(v.Bars) == 1:
		return "The first step"
	}
	return "The step after " + v.Bars[len(v.Bars)-1].Name
}

// stepError is a failed attempt at a step.
type stepError struct {
	Reason string
	Detail []byte
}

// ErrorIn returns what the workflow threw or, if the answer is not the SDK's, the answer as it came.
func (runPage) ErrorIn(response *message.Response) stepError {
	var thrown struct{ Message, Stack string }
	if json.Unmarshal(response.Body, &thrown) != nil || thrown.Stack == "" {
		return stepError{cmp.Or(thrown.Message, response.Failure), response.Body}
	}
	return stepError{cmp.Or(thrown.Message, response.Failure), []byte(thrown.Stack)}
}

// stepBar is a step, and its place on the timeline.
type stepBar struct {
	workflow.Step
	badge
	X, Width int
	Took     time.Duration
	Excerpt  []byte
}

func showRun(p *page) error {
	report, err := workflow.NewReport(p.Ctx(), p.Caller, p.Param("key"))
	if err != nil {
		return apps.Missing(err, "workflow run", p.Param("key"))
	}
	view := runPage{runRow: newRunRow(report.Run), Report: report, Bars: barsOf(report), Failure: report.Failure()}
	if report.Callback != nil {
		view.FailureCallback = new(runBadges[report.Callback.Phase])
	}
	if report.Phase == workflow.RunFailed && report.DeadLetter == nil {
		found, err := workflow.List(p.Ctx(), p.App, workflow.Query{Predecessor: report.Key, Count: 1, Deadline: time.Now().Add(searchTime)})
		if err != nil {
			return err
		}
		if view.Unsought = found.Cursor != ""; len(found.Items) > 0 {
			view.Successor = new(newRunRow(found.Items[0]))
		}
	}
	return p.show("run", report.ID, view)
}

func barsOf(report *workflow.Report) []stepBar {
	// A resumed run has steps from before it began.
	first, last := report.Steps[0].Start, time.Now()
	if report.Phase != workflow.Running {
		last = time.UnixMilli(report.Ended)
	}
	place := func(t time.Time) int {
		return int(float64(timelineWidth-minStepWidth) * min(max(float64(t.Sub(first))/float64(max(last.Sub(first), 1)), 0), 1))
	}

	bars := make([]stepBar, len(report.Steps))
	for i, step := range report.Steps {
		end, state := step.End, standingOf(&step)
		if end.IsZero() || end.After(last) {
			if end, state = last, (badge{"Waiting", "busy"}); report.Phase != workflow.Running {
				state = badge{"Cut short", "quiet"}
			}
		}
		bars[i] = stepBar{
			Step: step, badge: state, X: place(step.Start), Width: max(place(end)-place(step.Start), minStepWidth), Took: end.Sub(step.Start),
			Excerpt: []byte(shorten(maxOutOnPage, string(step.Out))),
		}
	}
	return bars
}

func standingOf(step *workflow.Step) badge {
	switch {
	case step.Ending == workflow.TimedOut:
		return badge{"Timed out", "warn"}
	case step.Ending != "":
		return badge{"Ended " + string(step.Ending), "warn"}
	case step.Response != nil && step.Response.Status >= 300:
		return resultOf(&message.Response{Status: step.Response.Status, Failure: "not a success"})
	}
	return badge{"Done", "good"}
}
