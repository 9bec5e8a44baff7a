package backup

import (
	"bytes"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/signing"
)

// The specimen is the app in every fixture. Its values are frozen in those
// files: add to them for a new format, but change none.

const (
	specimenApp = "specimen"
	site        = "https://specimen.invalid/"
	century     = 36_500 * message.Day
)

var (
	specimenKeys = apps.Keys{
		JWT:     signing.Keys{Current: "sig_specimen_jwt_current", Next: "sig_specimen_jwt_next"},
		Webhook: signing.Keys{Current: "sig_specimen_webhook_current", Next: "sig_specimen_webhook_next"},
	}
	specimenFlow     = message.Flow{Key: "tenant-7", Parallelism: 2, Rate: 500, Period: time.Minute}
	specimenResponse = message.Response{Status: 503, Header: http.Header{"Retry-After": {"7"}}, Body: []byte("busy"), Failure: "status 503"}
	specimenGroup    = groups.Group{
		Name:      "partners",
		Endpoints: []groups.Endpoint{{URL: site + "first", Name: "first"}, {URL: site + "second"}},
		Defaults:  http.Header{"Upstash-Retries": {"1"}},
	}
	specimenPlans = map[string]schedules.Plan{
		"nightly": {Cron: "CRON_TZ=Europe/Oslo 30 2 * * *", Content: content("nightly", everyOption), Delay: time.Minute, SkipIfRunning: true},
		"paused":  {Cron: "0 0 1 1 *", Content: content("paused", largeBody)},
	}

	// specimenMessages are known by the last part of their URLs.
	specimenMessages = map[string]message.Content{
		"delivered":        content("delivered"),
		"dead":             content("dead", largeBody),
		"failure-callback": content("failure-callback"),
		"retried":          content("retried"),
		"callback":         content("callback"),
		"in-flight":        content("in-flight", inQueue),
		"parked-in-queue":  content("parked-in-queue", inQueue),
		"parked-in-flow":   content("parked-in-flow", func(c *message.Content) { c.Flow = &specimenFlow }),
		"delayed":          content("delayed", everyOption),
		"debounced":        content("debounced"),
		"ready":            content("ready"),
		"blob":             content("blob", largeBody),
	}
)

func content(name string, changes ...func(*message.Content)) message.Content {
	c := message.Content{Request: message.Request{URL: site + name, Method: http.MethodPost, Retries: 3}, Body: []byte(`{"n":1}`)}
	for _, change := range changes {
		change(&c)
	}
	return c
}

func inQueue(c *message.Content) { c.Queue = "orders" }

func largeBody(c *message.Content) { c.Body = bytes.Repeat([]byte("large "), 700) }

func everyOption(c *message.Content) {
	request := func(url string) message.Request {
		return message.Request{
			URL: url, Method: http.MethodPut, Header: http.Header{"X-Trace": {"a", "b"}},
			Timeout: 90 * time.Second, Retries: 5, RetryDelay: "1000 * (1 + retried)",
		}
	}
	c.Request, c.Body = request(c.URL), []byte("\x00\xff binary, blå")
	c.Queue, c.Flow = "reports", &specimenFlow
	c.Callback = &message.Callback{Request: request(site + "on-attempt"), Delay: time.Second}
	c.FailureCallback = &message.Callback{Request: request(site + "on-failure"), Delay: time.Hour}
	c.StandardWebhook, c.Labels = true, []string{"billing", "eu"}
	c.Redaction = message.Redaction{Body: true, AllHeaders: true, Headers: []string{"X-Trace"}}
	c.CallerIP, c.ScheduleID, c.Group, c.Endpoint = "192.0.2.1", "nightly", "partners", "first"
}

func draft(name string, delay time.Duration) *message.Draft {
	return &message.Draft{Content: specimenMessages[name], Delay: delay}
}

func deduplicated() *message.Draft {
	d := draft("delayed", century)
	d.Dedup = message.Dedup{ID: "invoice-1", Window: century}
	return d
}

func debounced() *message.Draft {
	d := draft("debounced", 0)
	d.Debounce = message.Debounce{Key: "profile-1", Quiet: century, MaxWait: century}
	return d
}

// buildSpecimen brings an empty app to the specimen's state.
func buildSpecimen(t *testing.T, app *apps.App) {
	ctx := t.Context()
	attempt := func(name string, outcome message.Outcome) {
		must(queue.Publish(ctx, app, draft(name, 0)))
		claims := claimAll(t, app)
		require.Len(t, claims, 1)
		require.True(t, must(queue.Finish(ctx, app, claims[0].Lease, &outcome)))
	}
	buildRuns(t, app)
	attempt("delivered", message.Outcome{Verdict: message.Succeeded, Response: message.Response{Status: 204}})
	attempt("dead", message.Outcome{Verdict: message.GiveUp, Response: specimenResponse, FailureCallback: draft("failure-callback", century)})
	attempt("retried", message.Outcome{Verdict: message.TryAgain, Wait: century, Response: specimenResponse, Callback: draft("callback", century)})

	require.NoError(t, lanes.ConfigureQueue(ctx, ownerOf(app), "reports", lanes.QueueSettings{Parallelism: new(4), Paused: new(true)}))
	require.NoError(t, lanes.PinFlow(ctx, ownerOf(app), message.Flow{Key: specimenFlow.Key, Parallelism: 9}))
	require.NoError(t, lanes.PauseFlow(ctx, ownerOf(app), specimenFlow.Key, true))
	must(queue.Publish(ctx, app, draft("in-flight", 0), draft("parked-in-queue", 0), draft("parked-in-flow", 0)))
	require.Len(t, claimAll(t, app), 1)
	must(queue.Publish(ctx, app, deduplicated(), debounced(), draft("ready", 0), draft("blob", 0)))

	require.NoError(t, groups.Update(ctx, app, specimenGroup.Name, func(g *groups.Group) error {
		g.Endpoints, g.Defaults = specimenGroup.Endpoints, specimenGroup.Defaults
		return nil
	}))
	for id, plan := range specimenPlans {
		require.NoError(t, schedules.Put(ctx, ownerOf(app), id, plan, schedules.KeepPause))
	}
	require.NoError(t, schedules.Pause(ctx, ownerOf(app), "paused"))
}

// ownerOf is fixture.Caller, whose package imports this one.
func ownerOf(app *apps.App) *apps.Caller {
	return &apps.Caller{App: app, Token: &auth.Token{Scopes: auth.Manage | auth.Queues}, MaxBodyBytes: math.MaxInt64}
}
