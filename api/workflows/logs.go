package workflows

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

var (
	runStates = map[workflow.RunPhase]string{
		workflow.Running: "RUN_STARTED", workflow.RunSucceeded: "RUN_SUCCESS", workflow.RunFailed: "RUN_FAILED", workflow.RunCancelled: "RUN_CANCELED",
	}
	callbackStates = map[workflow.RunPhase]string{
		workflow.Running: "CALLBACK_INPROGRESS", workflow.RunSucceeded: "CALLBACK_SUCCESS",
		workflow.RunFailed: "CALLBACK_FAIL", workflow.RunCancelled: "CALLBACK_CANCELED",
	}
)

var logSelector = selector{
	idsName: "workflowRunId",
	extra:   []string{"groupBy", "host", "messageId", "path", "state", "trimBody", "workflowCreatedAt", "workflowRuns"},
}

func listLogs(c *route.Call) error {
	s, err := logSelector.read(c)
	if err != nil {
		return err
	}
	page, err := selectRuns(c, s)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "runs", page, func(c *route.Call, run *workflow.Run) (*runLogJSON, error) {
		report, err := workflow.NewReport(c.Ctx(), c.Caller, run.Key)
		if errors.Is(err, redisx.ErrNotFound) { // trimmed since it was listed; the rest of the list still stands
			report, err = &workflow.Report{Run: run}, nil
		}
		if err != nil {
			return nil, err
		}
		return renderRun(report, s.trimBody), nil
	})
}

// selectRuns looks runs up directly whenever the selection names them.
func selectRuns(c *route.Call, s *selection) (page queue.Page[*workflow.Run], err error) {
	query := workflow.Query{IDs: s.ids, Matches: s.matches, Filter: s.delivery, Cursor: s.cursor, Count: s.count}
	query.Filter.URLs = s.urls
	for phase, state := range runStates {
		if slices.Contains(s.states, state) {
			query.Phases = append(query.Phases, phase)
		}
	}
	query.OnlyLive = slices.Equal(s.states, []string{runStates[workflow.Running]})
	for i := 0; !s.byID && i < len(s.runs); i++ {
		query.IDs = append(query.IDs, s.runs[i][:strings.LastIndex(s.runs[i], "@")])
	}
	if s.selectsNothing() {
		return page, nil
	}
	if len(s.delivery.MessageIDs) == 0 {
		return workflow.List(c.Ctx(), c.App, query)
	}

	for _, id := range s.delivery.MessageIDs {
		run, err := runOfMessage(c, id)
		if errors.Is(err, redisx.ErrNotFound) {
			continue
		} else if err != nil {
			return page, err
		}
		isListed := slices.ContainsFunc(page.Items, func(other *workflow.Run) bool { return other.Key == run.Key })
		if !isListed && s.matches(run) && (!s.byID || slices.Contains(s.ids, run.ID)) {
			page.Items = append(page.Items, run)
		}
	}
	return page, nil
}

func runOfMessage(c *route.Call, id string) (*workflow.Run, error) {
	m, err := queue.Get(c.Ctx(), c.App, id)
	if err != nil {
		return nil, err
	} else if m.Run == nil {
		return nil, redisx.ErrNotFound
	}
	return workflow.GetWithoutEntries(c.Ctx(), c.App, m.Run.Key)
}

type runLogJSON struct {
	ID              string           `json:"workflowRunId"`
	URL             string           `json:"workflowUrl"`
	State           string           `json:"workflowState"`
	Created         int64            `json:"workflowRunCreatedAt"`
	Completed       int64            `json:"workflowRunCompletedAt,omitempty"`
	Response        string           `json:"workflowRunResponse,omitempty"`
	CallerIP        string           `json:"workflowRunCallerIp,omitempty"`
	Label           string           `json:"label,omitempty"`
	Labels          []string         `json:"labels,omitempty"`
	FlowControlKey  string           `json:"flowControlKey,omitempty"`
	DlqID           string           `json:"dlqId,omitempty"`
	Invoker         *invokerJSON     `json:"invoker,omitempty"`
	FailureFunction *failureFuncJSON `json:"failureFunction,omitempty"`
	Steps           []groupJSON      `json:"steps"`
}

type invokerJSON struct {
	ID      string `json:"workflowRunId"`
	URL     string `json:"workflowUrl"`
	Created int64  `json:"workflowRunCreatedAt"`
}

type failureFuncJSON struct {
	*callbackInfoJSON
	MessageID    string      `json:"messageId"`
	URL          string      `json:"url"`
	DlqID        string      `json:"dlqId,omitempty"`
	FailStatus   int         `json:"failStatus"`
	FailHeaders  http.Header `json:"failHeaders,omitempty"`
	FailResponse string      `json:"failResponse"`
	Errors       []errorJSON `json:"errors,omitempty"`
}

func renderRun(r *workflow.Report, limit bodyLimit) *runLogJSON {
	log := &runLogJSON{
		ID: r.ID, URL: r.Delivery.RedactedURL(), State: runStates[r.Phase], Created: r.Created, Completed: r.Ended, Response: limit.text(r.Result),
		CallerIP: r.Delivery.CallerIP, Labels: r.Delivery.Labels, FlowControlKey: r.Delivery.FlowKey(),
		Steps: renderSteps(r, limit),
	}
	if len(log.Labels) > 0 {
		log.Label = log.Labels[0]
	}
	if i := r.Invoker; i != nil {
		log.Invoker = &invokerJSON{i.ID, message.RedactURL(i.URL), i.Created}
	}
	if r.DeadLetter != nil {
		log.DlqID = r.DeadLetter.ID
	}
	if r.Callback != nil {
		f := &failureFuncJSON{callbackInfoJSON: renderCallback(r.Run), MessageID: r.Callback.MessageID, URL: r.OnFailure.RedactedURL(), DlqID: log.DlqID}
		f.ResponseBody, f.Errors = limit.text([]byte(f.ResponseBody)), renderErrors(r.CallbackErrors, limit)
		if response := r.Failure(); response != nil {
			f.FailStatus, f.FailHeaders, f.FailResponse = response.Status, response.Header, limit.text(response.Body)
		}
		log.FailureFunction = f
	}
	return log
}
