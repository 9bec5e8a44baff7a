package webhooks_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
)

// recoveringApp has the customer "acme", with one endpoint.
type recoveringApp struct {
	*sendingApp
	endpoint string
}

func recoveringAs(f *fixture.Fixture) *recoveringApp {
	s := sendingAs(f)
	s.addCustomer("acme")
	return &recoveringApp{s, s.addEndpoint("acme", webhooks.EndpointSettings{})}
}

func withAndWithoutDatabase(t *testing.T, test func(*testing.T, *recoveringApp)) {
	t.Parallel()
	t.Run("usual", func(t *testing.T) {
		t.Parallel()
		test(t, recoveringAs(fixture.New(t)))
	})
	t.Run("no database", func(t *testing.T) {
		t.Parallel()
		test(t, recoveringAs(fixture.NewWithDatabase(t, "")))
	})
}

func lastHour() webhooks.Window {
	return webhooks.Window{Since: time.Now().Add(-time.Hour)}
}

// conclude ends an attempt. A retry is an hour away.
func (r *recoveringApp) conclude(claim queue.Claim, verdict message.Verdict) {
	outcome := &message.Outcome{Verdict: verdict, Wait: time.Hour, Response: message.Response{Status: 500}}
	if verdict == message.Succeeded {
		outcome.Response.Status = 200
	}
	_, err := queue.Finish(r.T.Context(), r.App, claim.Lease, outcome)
	assert.NoError(r.T, err)
}

// concludeAll ends all that can start, and returns the webhooks' ids.
func (r *recoveringApp) concludeAll(verdict message.Verdict) (ids []string) {
	for claims := r.ClaimAll(); len(claims) > 0; claims = r.ClaimAll() {
		var ending sync.WaitGroup
		for _, claim := range claims {
			ids = append(ids, claim.Webhook.ID)
			ending.Go(func() { r.conclude(claim, verdict) })
		}
		ending.Wait()
	}
	return ids
}

// sendThat sends a webhook whose first attempt has a verdict.
func (r *recoveringApp) sendThat(verdict message.Verdict, w webhooks.NewWebhook) string {
	id := r.send("acme", w).ID
	require.Contains(r.T, r.concludeAll(verdict), id)
	return id
}

func (r *recoveringApp) sendBatch(count int, verdict message.Verdict) []string {
	var sending sync.WaitGroup
	for range count {
		sending.Go(func() {
			_, err := r.try("acme", webhooks.NewWebhook{})
			assert.NoError(r.T, err)
		})
	}
	sending.Wait()
	return r.concludeAll(verdict)
}

func (r *recoveringApp) resend(id string) error {
	return webhooks.Resend(r.T.Context(), r.caller, "acme", id, r.endpoint)
}

func (r *recoveringApp) startRecovery(window webhooks.Window) *webhooks.Task {
	task, err := webhooks.Recover(r.T.Context(), r.caller, "acme", r.endpoint, window)
	require.NoError(r.T, err)
	return task
}

func (r *recoveringApp) latest(task *webhooks.Task) *webhooks.Task {
	task, err := webhooks.GetTask(r.T.Context(), r.caller, task.ID)
	require.NoError(r.T, err)
	return task
}

// step takes a step of the task without waiting for its time.
func (r *recoveringApp) step(ctx context.Context, task *webhooks.Task) error {
	const runNow = `if redis.call("HGET", KEYS[1], "status") == "running" then redis.call("ZADD", KEYS[2], 1, ARGV[1]) end return 1`
	keys := []string{r.Key("webhook-task:" + task.ID), r.Key("webhook-task-times")}
	assert.NoError(r.T, r.Redis().Eval(r.T.Context(), runNow, keys, task.ID).Err())
	_, err := webhooks.StepTask(ctx, r.App)
	return err
}

// complete runs a task to its end, and returns the webhooks that it sent, whose attempts have a verdict.
func (r *recoveringApp) complete(task *webhooks.Task, verdict message.Verdict) (ids []string) {
	for steps := 0; r.latest(task).Status == webhooks.TaskRunning; steps++ {
		require.Less(r.T, steps, 1000)
		require.NoError(r.T, r.step(r.T.Context(), task))
		ids = append(ids, r.concludeAll(verdict)...)
	}
	return ids
}

func (r *recoveringApp) recovered(verdict message.Verdict) []string {
	return r.complete(r.startRecovery(lastHour()), verdict)
}

func (r *recoveringApp) failedList() (ids []string) {
	page, err := deadletters.Webhooks.List(r.T.Context(), r.App, queue.Query{Filter: message.Filter{WithWebhooks: true}, Count: 1000})
	require.NoError(r.T, err)
	for _, letter := range page.Items {
		ids = append(ids, letter.Message.Webhook.ID)
	}
	return ids
}

// dropHistory leaves only what is kept for recovery.
func (r *recoveringApp) dropHistory() {
	require.NoError(r.T, deadletters.MoveAll(r.T.Context(), r.App))
	r.ForgetHistory()
}

func TestRecoveryNeedsNoHistory(t *testing.T) {
	withAndWithoutDatabase(t, func(t *testing.T, r *recoveringApp) {
		large := payloadOfSize(20_000)
		r.sendThat(message.Succeeded, webhooks.NewWebhook{})
		failed := r.sendThat(message.GiveUp, webhooks.NewWebhook{Payload: large})
		retrying := r.sendThat(message.TryAgain, webhooks.NewWebhook{})
		r.send("acme", webhooks.NewWebhook{DeliverAt: time.Now().Add(time.Hour)})
		for _, verdict := range []message.Verdict{message.GiveUp, message.TryAgain} {
			require.NoError(t, r.resend(r.sendThat(verdict, webhooks.NewWebhook{})))
			require.Len(t, r.concludeAll(message.Succeeded), 1)
		}

		for range 2 {
			r.dropHistory()
			assert.ElementsMatch(t, []string{failed, retrying}, r.recovered(message.GiveUp))
			assert.Equal(t, []string{failed}, r.failedList(), "what still waits for a retry is not kept twice")
		}

		r.dropHistory()
		require.NoError(t, r.resend(failed))
		claim := r.ClaimOne()
		body, err := queue.HeldBody(t.Context(), r.App, &claim.Content)
		require.NoError(t, err)
		assert.Equal(t, large, body)
		assert.True(t, claim.Webhook.IsManual)
		r.conclude(claim, message.Succeeded)

		task := r.startRecovery(lastHour())
		assert.Equal(t, []string{retrying}, r.complete(task, message.Succeeded))
		assert.Equal(t, 1, r.latest(task).Count)
		assert.Empty(t, r.recovered(message.Succeeded))
		assert.EqualValues(t, 1, r.Backlog().Delayed, "only the webhook for later is left")
	})
}

func TestFailedDeliveriesAreNotTheAppsDeadLetters(t *testing.T) {
	withAndWithoutDatabase(t, func(t *testing.T, r *recoveringApp) {
		id := r.sendThat(message.GiveUp, webhooks.NewWebhook{})
		for range 2 {
			deleted, _, err := deadletters.Purge(t.Context(), r.App, queue.Query{Filter: message.Filter{WithWebhooks: true}, Count: 10})
			require.NoError(t, err)
			assert.Zero(t, deleted)
			assert.Zero(t, r.Backlog())
			assert.Equal(t, []string{id}, r.failedList())
			r.dropHistory()
		}
	})
}

func TestFailedDeliveriesAreExported(t *testing.T) {
	withAndWithoutDatabase(t, func(t *testing.T, r *recoveringApp) {
		ids := []string{r.sendThat(message.GiveUp, webhooks.NewWebhook{Payload: payloadOfSize(20_000)})}
		r.dropHistory()
		ids = append(ids, r.sendThat(message.GiveUp, webhooks.NewWebhook{}))

		restored := &recoveringApp{sendingAs(r.CopyOf(nil)), r.endpoint}

		assert.Zero(t, restored.Backlog())
		assert.ElementsMatch(t, ids, restored.recovered(message.Succeeded))
	})
}

func TestALostDatabaseTakesItsFailedDeliveriesWithIt(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.NewWithDatabase(t, testkit.SQLiteURL(t)))
	r.sendThat(message.GiveUp, webhooks.NewWebhook{})
	r.dropHistory()

	count, err := deadletters.CountMoved(t.Context(), r.App)
	require.NoError(t, err)
	lost, err := deadletters.ForgetMoved(t.Context(), r.App)
	require.NoError(t, err)
	left, err := deadletters.CountMoved(t.Context(), r.App)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 1, 0}, []int64{count, lost, left})
}

func TestRecoveryKeepsToItsWindowAndEndpoint(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	r.addEndpoint("acme", webhooks.EndpointSettings{})
	var ids []string
	var times []time.Time
	for range 3 {
		times, ids = append(times, time.Now()), append(ids, r.sendThat(message.GiveUp, webhooks.NewWebhook{}))
		time.Sleep(3 * time.Millisecond) // so that each has a time of its own
	}
	window := webhooks.Window{Since: times[1], Until: times[2].Add(-time.Millisecond)}

	for range 2 { // the second time, the failure is younger than the window
		assert.Equal(t, ids[1:2], r.complete(r.startRecovery(window), message.GiveUp))
	}
}

func TestASuccessVoidsAFailureThatOvertookIt(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	id := r.send("acme", webhooks.NewWebhook{}).ID
	first := r.ClaimOne()
	require.NoError(t, r.resend(id))
	r.conclude(first, message.GiveUp)
	require.NoError(t, deadletters.MoveAll(t.Context(), r.App))
	require.Len(t, r.concludeAll(message.Succeeded), 1)

	assert.Empty(t, r.recovered(message.Succeeded))
	assert.Empty(t, r.failedList())
}

func TestAFailedResendOfASuccessIsNotRecovered(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	id := r.sendThat(message.Succeeded, webhooks.NewWebhook{EventID: "order-1"})
	require.NoError(t, history.CopyAll(t.Context(), r.App))

	require.NoError(t, r.resend("order-1"))

	assert.Equal(t, []string{id}, r.concludeAll(message.GiveUp))
	assert.Empty(t, r.recovered(message.Succeeded))
	assert.Zero(t, r.Backlog())
}

func TestRacingAndInterruptedStepsSendEachWebhookOnce(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	want := append(r.sendBatch(130, message.GiveUp), r.sendBatch(130, message.TryAgain)...)
	require.NoError(t, deadletters.MoveAll(t.Context(), r.App))
	task, random := r.startRecovery(lastHour()), rand.New(rand.NewPCG(1, 2))

	var sent []string
	for r.latest(task).Status == webhooks.TaskRunning {
		var nodes sync.WaitGroup
		for _, life := range []time.Duration{time.Minute, time.Minute, time.Duration(random.IntN(5000)) * time.Microsecond} {
			nodes.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), life)
				defer cancel()
				if err := r.step(ctx, task); life == time.Minute {
					assert.NoError(t, err)
				}
			})
		}
		nodes.Wait()
		sent = append(sent, r.concludeAll(message.GiveUp)...)
	}

	assert.ElementsMatch(t, want, append(sent, r.concludeAll(message.GiveUp)...))
	assert.Equal(t, len(want), r.latest(task).Count)
	assert.Empty(t, r.KeysLike("webhook-task-sent:*"))
}

func TestATaskGoesAtItsEndpointsPace(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ count, bytes, most int }{"small": {150, 20, 100}, "large": {7, 1 << 20, 4}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := recoveringAs(fixture.New(t))
			for range c.count {
				r.send("acme", webhooks.NewWebhook{Payload: payloadOfSize(c.bytes)})
			}
			want := r.concludeAll(message.Succeeded)
			task, err := webhooks.BulkReplay(t.Context(), r.caller, "acme", r.endpoint, lastHour(), webhooks.ReplayFilter{})
			require.NoError(t, err)

			for range 10 {
				require.NoError(t, r.step(t.Context(), task))
			}

			assert.LessOrEqual(t, r.latest(task).Count, c.most)
			assert.ElementsMatch(t, want, r.complete(task, message.Succeeded))
		})
	}
}

func TestReplays(t *testing.T) {
	withAndWithoutDatabase(t, func(t *testing.T, r *recoveringApp) {
		delivered := r.sendThat(message.Succeeded, webhooks.NewWebhook{Channels: []string{"eu"}})
		failed := r.sendThat(message.GiveUp, webhooks.NewWebhook{Tags: []string{"a"}, Channels: []string{"eu"}})
		require.NoError(t, history.CopyAll(t.Context(), r.App))
		retrying := r.sendThat(message.TryAgain, webhooks.NewWebhook{EventType: "shipped"})
		_, err := webhooks.SendExample(t.Context(), r.caller, "acme", r.endpoint, webhooks.PingEventType, 0)
		require.NoError(t, err)
		example := r.concludeAll(message.Succeeded)[0]

		for _, c := range []struct {
			filter webhooks.ReplayFilter
			want   []string
		}{
			{webhooks.ReplayFilter{StatusClass: new(200)}, []string{delivered, example}},
			{webhooks.ReplayFilter{Status: new(webhooks.Failed)}, []string{failed}},
			{webhooks.ReplayFilter{Status: new(webhooks.Sending)}, []string{retrying}},
			{webhooks.ReplayFilter{EventTypes: []string{"shipped"}}, []string{retrying}},
			{webhooks.ReplayFilter{Channel: "eu"}, []string{delivered, failed}},
			{webhooks.ReplayFilter{Tag: "a"}, []string{failed}},
			{webhooks.ReplayFilter{}, []string{delivered, failed, retrying, example}},
		} {
			task, err := webhooks.BulkReplay(t.Context(), r.caller, "acme", r.endpoint, lastHour(), c.filter)
			require.NoError(t, err)
			assert.ElementsMatch(t, c.want, r.complete(task, message.GiveUp), c.filter)
			assert.Equal(t, []string{failed}, r.failedList())
		}

		missing := func(endpoint string) []string {
			task, err := webhooks.ReplayMissing(t.Context(), r.caller, "acme", endpoint, lastHour())
			require.NoError(t, err)
			return r.complete(task, message.GiveUp)
		}
		assert.Empty(t, missing(r.endpoint))
		assert.ElementsMatch(t, []string{delivered, failed, retrying}, missing(r.addEndpoint("acme", webhooks.EndpointSettings{})))
		r.endpoint = r.addEndpoint("acme", webhooks.EndpointSettings{Channels: []string{"eu"}})
		assert.ElementsMatch(t, []string{delivered, failed}, missing(r.endpoint))
		assert.Empty(t, missing(r.endpoint))
		assert.ElementsMatch(t, []string{delivered, failed}, r.recovered(message.Succeeded))
	})
}

func TestAnExpungedPayloadIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.NewWithDatabase(t, testkit.DatabaseURL(t)))
	old := r.sendThat(message.GiveUp, webhooks.NewWebhook{})
	r.dropHistory()
	failed := r.sendThat(message.GiveUp, webhooks.NewWebhook{})
	r.sendThat(message.TryAgain, webhooks.NewWebhook{})

	task, err := webhooks.ExpungeAll(t.Context(), r.caller, "acme")
	require.NoError(t, err)
	time.Sleep(3 * time.Millisecond) // so that the next is later than the task
	later := r.sendThat(message.GiveUp, webhooks.NewWebhook{})
	assert.Empty(t, r.complete(task, message.Succeeded))

	assert.Equal(t, webhooks.TaskFinished, r.latest(task).Status)
	assert.Error(t, r.resend(old))
	requireRefusal(t, r.resend(failed), apps.Invalid)
	assert.Equal(t, []string{later}, r.recovered(message.Succeeded))
}

func TestAnExpiredPayloadIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	link := &message.WebhookLink{ID: "msg_" + message.IDAt(time.Now().Add(-2*time.Hour)) + "AAA", Endpoint: r.endpoint, Retention: time.Hour}
	customer, err := webhooks.GetCustomer(t.Context(), r.caller, "acme")
	require.NoError(t, err)
	link.Customer = customer.ID
	link.IsManual = true // whose age is that of its webhook's id
	r.Add(func(d *message.Draft) { d.Webhook = link })
	require.Len(t, r.concludeAll(message.GiveUp), 1)

	requireRefusal(t, r.resend(link.ID), apps.Invalid)
	assert.Empty(t, r.complete(r.startRecovery(webhooks.Window{Since: time.Now().Add(-3 * time.Hour)}), message.Succeeded))
}

func TestResendingAndRecoveringRefuseBadRequests(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	ctx, now := t.Context(), time.Now()
	for _, window := range []webhooks.Window{{}, {Since: now.Add(-15 * message.Day)}, {Since: now, Until: now.Add(-time.Hour)}} {
		_, err := webhooks.Recover(ctx, r.caller, "acme", r.endpoint, window)
		assert.ErrorAs(t, err, new(webhooks.Invalid))
	}
	_, err := webhooks.BulkReplay(ctx, r.caller, "acme", r.endpoint, lastHour(), webhooks.ReplayFilter{StatusClass: new(404)})
	assert.ErrorAs(t, err, new(webhooks.Invalid))

	r.addCustomer("other")
	assert.ErrorIs(t, r.resend(r.send("other", webhooks.NewWebhook{}).ID), redisx.ErrNotFound)
	id := r.sendThat(message.Succeeded, webhooks.NewWebhook{})
	for range webhooks.MaxOpenResends {
		require.NoError(t, r.resend(id))
	}
	requireRefusal(t, r.resend(id), apps.Conflict)

	task := r.startRecovery(webhooks.Window{Since: now.Add(-14 * message.Day)})
	viewer := webhooks.Caller{Caller: r.caller.Caller, Grant: &webhooks.Grant{Customer: task.Customer, Capabilities: webhooks.ViewBase}}
	requireRefusal(t, webhooks.Resend(ctx, viewer, "acme", id, r.endpoint), apps.Forbidden)
	viewer.Grant.Customer = "app_another"
	_, err = webhooks.GetTask(ctx, viewer, task.ID)
	assert.ErrorIs(t, err, redisx.ErrNotFound)

	_, err = webhooks.UpdateEndpoint(ctx, r.caller, "acme", r.endpoint, func(e *webhooks.EndpointSettings) error { e.Disabled = true; return nil })
	require.NoError(t, err)
	requireRefusal(t, r.resend(id), apps.Invalid)
	require.NoError(t, r.step(ctx, task))
	assert.Equal(t, "the endpoint was disabled", r.latest(task).Failure)
}

func TestTasksAreBoundedAndListed(t *testing.T) {
	t.Parallel()
	r := recoveringAs(fixture.New(t))
	ctx := t.Context()
	for range 45 {
		r.recovered(message.Succeeded)
	}
	var last *webhooks.Task
	for range webhooks.MaxRunningTasks {
		last = r.startRecovery(lastHour())
	}
	_, err := webhooks.Recover(ctx, r.caller, "acme", r.endpoint, lastHour())
	requireRefusal(t, err, apps.Conflict)
	r.addCustomer("other")
	others, err := webhooks.ExpungeAll(ctx, r.caller, "other")
	require.NoError(t, err)

	list := func(filter webhooks.TaskFilter, paging webhooks.Paging) webhooks.Page[*webhooks.Task] {
		page, err := webhooks.ListTasks(ctx, r.caller, filter, paging)
		require.NoError(t, err)
		return page
	}
	assert.Len(t, list(webhooks.TaskFilter{Kind: webhooks.RecoverTask}, webhooks.Paging{Limit: 100}).Items, 50)
	assert.Len(t, list(webhooks.TaskFilter{Status: webhooks.TaskFinished}, webhooks.Paging{}).Items, 40)
	first := list(webhooks.TaskFilter{}, webhooks.Paging{Limit: 1})
	assert.Equal(t, others.ID, first.Items[0].ID)
	assert.Equal(t, last.ID, list(webhooks.TaskFilter{}, webhooks.Paging{Limit: 1, Iterator: first.Iterator}).Items[0].ID)
}
