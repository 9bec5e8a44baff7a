package svix

import (
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/webhooks"
)

type taskJSON struct {
	ID        string         `json:"id"`
	Status    string         `json:"status"`
	Kind      string         `json:"task"`
	UpdatedAt time.Time      `json:"updatedAt"`
	Data      map[string]any `json:"data"`
}

func toTaskJSON(t *webhooks.Task) taskJSON {
	data := map[string]any{"messagesSent": t.Count}
	if t.Kind == webhooks.ExpungeTask {
		data = map[string]any{"messagesPurged": t.Count}
	}
	if t.Failure != "" {
		data["error"] = t.Failure
	}
	return taskJSON{t.ID, string(t.Status), string(t.Kind), t.UpdatedAt.UTC(), data}
}

func resend(c *call) (reply, error) {
	return reply{http.StatusAccepted, struct{}{}}, webhooks.Resend(c.ctx, c.caller, c.customer(), c.webhook(), c.endpoint())
}

func readWindow(body object, more ...field) (w webhooks.Window, err error) {
	err = body.read(append(more, into("since", &w.Since).required(), into("until", &w.Until))...)
	return w, err
}

func recoverFailed(c *call) (reply, error) {
	w, err := readWindow(c.body)
	if err != nil {
		return reply{}, err
	}
	task, err := webhooks.Recover(c.ctx, c.caller, c.customer(), c.endpoint(), w)
	return answer(http.StatusAccepted, task, err, toTaskJSON)
}

func replayMissing(c *call) (reply, error) {
	w, err := readWindow(c.body)
	if err != nil {
		return reply{}, err
	}
	task, err := webhooks.ReplayMissing(c.ctx, c.caller, c.customer(), c.endpoint(), w)
	return answer(http.StatusAccepted, task, err, toTaskJSON)
}

func bulkReplay(c *call) (reply, error) {
	var f webhooks.ReplayFilter
	w, err := readWindow(c.body, into("eventTypes", &f.EventTypes), nonZero("channel", &f.Channel), nonZero("tag", &f.Tag),
		into("status", &f.Status), into("statusCodeClass", &f.StatusClass))
	if err != nil {
		return reply{}, err
	}
	task, err := webhooks.BulkReplay(c.ctx, c.caller, c.customer(), c.endpoint(), w, f)
	return answer(http.StatusAccepted, task, err, toTaskJSON)
}

func expungeAll(c *call) (reply, error) {
	task, err := webhooks.ExpungeAll(c.ctx, c.caller, c.customer())
	return answer(http.StatusAccepted, task, err, toTaskJSON)
}

func getTask(c *call) (reply, error) {
	task, err := webhooks.GetTask(c.ctx, c.caller, c.request.Param("task"))
	return answer(http.StatusOK, task, err, toTaskJSON)
}

func listTasks(c *call) (reply, error) {
	filter := webhooks.TaskFilter{Status: webhooks.TaskStatus(c.query.text("status")), Kind: webhooks.TaskKind(c.query.text("task"))}
	return list(c, toTaskJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.Task], error) {
		return webhooks.ListTasks(c.ctx, c.caller, filter, paging)
	})
}
