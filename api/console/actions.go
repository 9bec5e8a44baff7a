package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/auth"
)

type object = map[string]any

// postTo and deleteAt make the request of an action with no inputs. %s is its id.
func postTo(pattern string) func(string, *page) request {
	return func(id string, _ *page) request { return post(strings.ReplaceAll(pattern, "%s", escaped(id)), nil) }
}

func deleteAt(pattern string) func(string, *page) request {
	return func(id string, _ *page) request { return remove(strings.ReplaceAll(pattern, "%s", escaped(id))) }
}

var actions = map[string]action{
	"cancel-message": {
		Label: "Cancel", Question: "Cancel this message? It will not be delivered.", Danger: true,
		scope: auth.Manage, done: "The message is cancelled.", request: deleteAt("/v2/messages/%s"),
	},
	"run-now": {
		Label: "Run now", scope: auth.Manage, done: "The message is due now.",
		request: func(id string, _ *page) request { return reschedule(id, "0") },
	},
	"reschedule": {
		Label: "Reschedule", Inputs: []input{{Name: "when", Label: "A delay, or a time in UTC", Hint: "30m, or 2030-01-31 09:00"}},
		scope: auth.Manage, done: "The message is rescheduled.",
		request: func(id string, p *page) request { return reschedule(id, p.field("when")) },
	},
	"delete-dead-letter": {
		Label: "Delete", Question: "Delete this dead letter for good?", Danger: true,
		scope: auth.Manage, done: "The dead letter is deleted.", request: deleteAt("/v2/dlq/%s"),
	},
	"replay": {
		Label: "Replay", scope: auth.Manage, done: "Replayed as a new message.", request: postTo("/v2/dlq/retry/%s"),
		next: func(made result) string { return root + "/messages/" + made.MessageID },
	},

	"pause-schedule":  {Label: "Pause", scope: auth.Manage, done: "The schedule is paused.", request: postTo("/v2/schedules/%s/pause")},
	"resume-schedule": {Label: "Resume", scope: auth.Manage, done: "The schedule is running.", request: postTo("/v2/schedules/%s/resume")},
	"delete-schedule": {
		Label: "Delete", Question: "Delete the schedule %s?", Danger: true,
		scope: auth.Manage, done: "The schedule is deleted.", request: deleteAt("/v2/schedules/%s"),
		next: func(result) string { return root + "/schedules" },
	},

	"cancel-run": {
		Label: "Cancel", Question: "Cancel the run %s? No further step will run.", Danger: true,
		scope: auth.Manage, done: "The run is cancelled.", request: deleteAt("/v2/workflows/runs/%s"),
	},
	"resume-run": {
		Label: "Resume", scope: auth.Manage, done: "Resumed as a new run. Its finished steps do not run again.",
		request: postTo("/v2/workflows/dlq/resume/%s"), next: newRun,
	},
	"restart-run": {
		Label: "Restart", Question: "Start the run afresh from its payload? Every step runs again.",
		scope: auth.Manage, done: "Restarted as a new run.", request: postTo("/v2/workflows/dlq/restart/%s"), next: newRun,
	},

	"create-queue": {
		Label: "New queue", Inputs: []input{{Name: "name", Label: "Name", Hint: "orders"}}, scope: auth.Manage, done: "The queue is ready.",
		request: func(_ string, p *page) request { return post("/v2/queues", object{"queueName": p.field("name")}) },
	},
	"pause-queue":  {Label: "Pause", scope: auth.Manage, done: "The queue is paused.", request: postTo("/v2/queues/%s/pause")},
	"resume-queue": {Label: "Resume", scope: auth.Manage, done: "The queue is running.", request: postTo("/v2/queues/%s/resume")},
	"set-parallelism": {
		Label: "Set parallelism", Inputs: []input{{Name: "parallelism", Label: "Messages at a time. Only 1 keeps their order.", Hint: "1"}},
		scope: auth.Manage, done: "The parallelism is set.",
		request: func(name string, p *page) request {
			parallelism, err := strconv.Atoi(p.field("parallelism"))
			if err != nil || parallelism == 0 {
				parallelism = -1 // which the API refuses, naming the range
			}
			return post("/v2/queues", object{"queueName": name, "parallelism": parallelism})
		},
	},
	"delete-queue": {
		Label: "Delete", Question: "Delete the queue %s, and cancel every message in it?", Danger: true,
		scope: auth.Manage, done: "The queue is deleted.", request: deleteAt("/v2/queues/%s"),
	},

	"pause-flow":  {Label: "Pause", scope: auth.Manage, done: "The key is paused.", request: postTo("/v2/flowControl/%s/pause")},
	"resume-flow": {Label: "Resume", scope: auth.Manage, done: "The key is running.", request: postTo("/v2/flowControl/%s/resume")},
	"reset-rate":  {Label: "Reset rate", scope: auth.Manage, done: "A new period has begun.", request: postTo("/v2/flowControl/%s/resetRate")},
	"unpin-flow": {
		Label: "Unpin", scope: auth.Manage, done: "The next message sets the limits.",
		request: postTo("/v2/flowControl/%s/unpin?parallelism=true&rate=true"),
	},
	"pin-flow": {
		Label: "Pin limits", Question: "Pinned limits hold whatever new messages ask for.",
		Inputs: []input{
			{Name: "parallelism", Label: "Parallelism", Optional: true},
			{Name: "rate", Label: "Rate", Optional: true},
			{Name: "period", Label: "Period", Hint: "1m", Optional: true},
		},
		scope: auth.Manage, done: "The limits are pinned.",
		request: func(key string, p *page) request {
			limits := url.Values{}
			for _, name := range []string{"parallelism", "rate", "period"} {
				if p.field(name) != "" {
					limits.Set(name, p.field(name))
				}
			}
			return post("/v2/flowControl/"+escaped(key)+"/pin?"+limits.Encode(), nil)
		},
	},

	"create-group": {
		Label: "New group", Inputs: []input{{Name: "group", Label: "Name", Hint: "subscribers"}, endpointURL},
		scope: auth.Manage, done: "The group is ready.",
		request: func(_ string, p *page) request {
			return endpointRequest(http.MethodPost, p.field("group"), p.field("url"), "")
		},
	},
	"add-endpoint": {
		Label: "Add endpoint", Inputs: []input{endpointURL, {Name: "name", Label: "Name", Optional: true}},
		scope: auth.Manage, done: "The endpoint is added.",
		request: func(group string, p *page) request {
			return endpointRequest(http.MethodPost, group, p.field("url"), p.field("name"))
		},
	},
	"remove-endpoint": {
		Label: "Remove", Question: "Remove this endpoint? A group without default options goes with its last one.", Danger: true,
		scope: auth.Manage, done: "The endpoint is removed.",
		request: func(id string, _ *page) request {
			group, url, _ := strings.Cut(id, " ")
			return endpointRequest(http.MethodDelete, group, url, "")
		},
	},
	"delete-group": {
		Label: "Delete", Question: "Delete the group %s?", Danger: true,
		scope: auth.Manage, done: "The group is deleted.", request: deleteAt("/v2/topics/%s"),
	},

	"push": {
		Label: "Push", Inputs: []input{{Name: "body", Label: "Body"}}, scope: auth.Queues, done: "The message is pushed.",
		request: func(name string, p *page) request {
			return post("/v1/queues/"+escaped(name)+"/push", object{"body": p.PostForm("body")})
		},
	},
	"purge": {
		Label: "Purge", Question: "Cancel every message in %s?", Danger: true,
		scope: auth.Queues, done: "The queue is empty.", request: postTo("/v1/queues/%s/purge"),
	},
	"delete-pull-queue": {
		Label: "Delete", Question: "Delete %s, and cancel every message in it?", Danger: true,
		scope: auth.Queues, done: "The queue is deleted.", request: deleteAt("/v1/queues/%s"),
	},

	"produce": {
		Label: "Produce", Inputs: []input{{Name: "value", Label: "Value"}}, scope: auth.Queues, done: "The record is appended.",
		request: func(topic string, p *page) request {
			return post("/kafka/produce", object{"topic": topic, "value": p.PostForm("value")})
		},
	},
	"remove-consumer": {
		Label: "Remove", Question: "Remove %s, so that another instance can read its topics?", Danger: true,
		scope: auth.Queues, done: "The instance is removed.",
		request: func(id string, _ *page) request {
			group, instance, _ := strings.Cut(id, "/")
			return post("/kafka/delete-consumer/"+escaped(group)+"/"+escaped(instance), nil)
		},
	},

	"rotate-keys": {
		Label: "Rotate", Danger: true,
		Question: "The next key becomes the current one. Receivers that hold both go on working; give them the new pair before you rotate again.",
		scope:    auth.Manage, done: "The keys are rotated. Give receivers the new pair.", request: postTo("/v2/keys/rotate"),
	},
	"rotate-webhook-keys": {
		Label: "Rotate", Danger: true,
		Question: "An endpoint's secret survives one rotation. Hand out new secrets before you rotate again.",
		scope:    auth.Manage, done: "The webhook keys are rotated.", request: postTo("/v1/webhook-keys/rotate"),
	},
}

func newRun(made result) string { return root + "/runs?q=" + escaped(made.WorkflowRunID) }

var endpointURL = input{Name: "url", Label: "Endpoint", Hint: "https://example.com/hook"}

func endpointRequest(method, group, url, name string) request {
	r := post("/v2/topics/"+escaped(group)+"/endpoints", object{"endpoints": []object{{"url": url, "name": name}}})
	r.method = method
	return r
}

func reschedule(id, when string) request {
	body := object{"delay": when}
	if at, err := parseTime(when); err == nil {
		body = object{"notBefore": at.UnixMilli()}
	}
	return post("/v1/messages/"+escaped(id)+"/reschedule", body)
}
