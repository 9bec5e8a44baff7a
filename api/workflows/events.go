package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

const defaultWait = "7d"

func (p *Protocol) wait(c *route.Call) error {
	step, err := readWait(c)
	var receipts []workflow.Receipt
	if err == nil {
		receipts, err = p.submit(c, strings.TrimSpace(message.Text(c.GetHeader(workflow.RunIDHeader))), c.Request.Header, step)
	}
	if err != nil {
		return forTheSDK(c, err)
	}
	return c.OK(map[string]any{"messageId": receipts[0].MessageID, "deduplicated": receipts[0].Deduplicated})
}

func readWait(c *route.Call) (*workflow.StepDraft, error) {
	var wait struct {
		Timeout string
		Step    workflow.StepJSON
	}
	body, err := c.Body()
	if err = cmp.Or(err, decode(body, &wait), checkID("an event's id", rest(c, "event"))); err != nil {
		return nil, err
	}
	step, err := newStep(wait.Step)
	if err != nil {
		return nil, err
	}
	step.Plan, step.Event, step.Timeout = false, rest(c, "event"), cmp.Or(wait.Timeout, defaultWait)
	if step.Delay, err = message.ParseDuration(step.Timeout, message.MaxDelay); err != nil {
		return nil, route.Invalid("timeout: %v", err)
	}
	step.Delay = max(step.Delay, time.Millisecond)
	return step, nil
}

type waiterJSON struct {
	URL            string      `json:"url"`
	Headers        http.Header `json:"headers"`
	Deadline       int64       `json:"deadline"`
	TimeoutURL     string      `json:"timeoutUrl"`
	TimeoutHeaders http.Header `json:"timeoutHeaders"`
}

func renderWaiter(_ *route.Call, w workflow.Waiter) (waiterJSON, error) {
	header := http.Header{workflow.RunIDHeader: {w.Run.ID}}
	return waiterJSON{w.Run.Delivery.RedactedURL(), header, w.Deadline / 1000, w.Run.Delivery.RedactedURL(), header}, nil
}

func listWaiters(c *route.Call) error {
	return route.StreamList(c, route.Each(workflow.Waiters(c.Ctx(), c.App, rest(c, "event"))), renderWaiter)
}

type notifiedJSON struct {
	runJSON
	Waiter    waiterJSON `json:"waiter"`
	MessageID string     `json:"messageId"`
	Error     string     `json:"error"`
}

func notify(c *route.Call) error {
	woken, err := deliverEvent(c)
	if errors.Is(err, workflow.ErrRunEnded) {
		return err
	} else if err != nil {
		return forTheSDK(c, err) // a run's step may be the caller
	}
	notified := make([]notifiedJSON, len(woken))
	for i, w := range woken {
		notified[i] = notifiedJSON{runJSON: runJSON{ID: w.Run.ID, Created: w.Run.Created}, MessageID: w.MessageID}
		notified[i].Waiter, _ = renderWaiter(c, w)
	}
	return c.Reply(http.StatusCreated, notified)
}

// deliverEvent takes the path for an event's id if something waits for that, and
// otherwise for /<run>/<event> if there is such a run.
func deliverEvent(c *route.Call) ([]workflow.Waiter, error) {
	path := rest(c, "event")
	body, err := c.Body()
	if err != nil {
		return nil, err
	}
	runID, event, hasSlash := strings.Cut(path, "/")
	if err := checkID("an event's id", cmp.Or(event, path)); err != nil {
		return nil, err
	}
	woken, err := workflow.Notify(c.Ctx(), c.App, path, workflow.NewData(body))
	if err != nil || len(woken) > 0 || !hasSlash {
		return woken, err
	}
	if !strings.HasPrefix(runID, "wfr_") {
		if isKnown, err := workflow.IsKnown(c.Ctx(), c.App, runID); !isKnown {
			return nil, err
		}
	}
	if err := checkID("an event's id", event); err != nil {
		return nil, err
	}
	return workflow.NotifyRun(c.Ctx(), c.App, runID, event, workflow.NewData(body))
}

// webhookJSON is a request to a webhook, as the SDK rebuilds it.
type webhookJSON struct {
	Method string      `json:"method"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body,omitempty"`
	Proto  string      `json:"proto"`
	Host   string      `json:"host"`
	URL    string      `json:"url"`
}

var errNoWebhook = route.Errorf(http.StatusNotFound, "no such webhook")

// receiveWebhook takes no token, so it reads nothing until it knows that a live run has the webhook.
func (p *Protocol) receiveWebhook(c *route.Call) error {
	app, hook := p.store.App(c.Param("app")), rest(c, "hook")
	if app == nil {
		return errNoWebhook
	}
	run, err := workflow.WithHook(c.Ctx(), app, hook)
	if errors.Is(err, redisx.ErrNotFound) {
		return errNoWebhook
	} else if err != nil {
		return err
	}

	body, err := c.BodyUpTo(workflow.MaxWebhookBody)
	if err != nil {
		return err
	}
	header := c.Request.Header.Clone()
	maps.DeleteFunc(header, func(name string, _ []string) bool { return message.IsConnectionHeader(name) })
	base, _ := url.Parse(p.baseURL) // checked at start
	request := webhookJSON{c.Request.Method, message.TextHeader(header), body, base.Scheme, c.Request.Host, c.Request.URL.RequestURI()}
	data, _ := json.Marshal(request) // cannot fail

	event := hook[strings.LastIndex(hook, "/")+1:]
	if _, err = workflow.NotifyRun(c.Ctx(), app, run.ID, event, workflow.NewData(data)); errors.Is(err, redisx.ErrLimit) {
		return route.Errorf(http.StatusTooManyRequests, "%v", err) // so that its sender tries again
	}
	return c.Done(err)
}
