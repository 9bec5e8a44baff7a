package native_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// jobs is the pull queue of that name.
type jobs struct {
	*rig.Rig
	t *testing.T
}

func newJobs(t *testing.T, settings ...rig.Settings) jobs {
	return jobs{rig.New(t, settings...), t}
}

func (q jobs) send(action, body string) *rig.Reply {
	q.t.Helper()
	return q.Post("/v1/queues/jobs/"+action, nil, body)
}

func (q jobs) receive(options string) []rig.Object {
	q.t.Helper()
	return q.send("receive", options).Items("messages")
}

// next waits for a message, and hides it for visibility.
func (q jobs) next(visibility string) rig.Object {
	q.t.Helper()
	messages := q.receive(`{"wait":"20s","visibility":"` + visibility + `"}`)
	require.Len(q.t, messages, 1)
	return messages[0]
}

// use presents a message's receipt, and reports whether it was still good.
func (q jobs) use(action string, received, input rig.Object) bool {
	q.t.Helper()
	input["receipts"] = []any{received["receipt"]}
	answer := call(q.t, q.Rig, "queues/jobs/"+action, input).Object()
	if answer["done"] == 0.0 {
		assert.Equal(q.t, input["receipts"], answer["stale"])
		return false
	}
	assert.Equal(q.t, rig.Object{"done": 1.0, "stale": []any{}}, answer)
	return true
}

func (q jobs) requireCounts(depth, inFlight, delayed float64) {
	q.t.Helper()
	stats := q.Get("/v1/queues/jobs").Object()
	require.Equal(q.t, []any{depth, inFlight, delayed}, []any{stats["depth"], stats["inFlight"], stats["delayed"]})
}

func TestPulledMessagesComeInOrderAndOnce(t *testing.T) {
	t.Parallel()
	q := newJobs(t)
	pushed := q.send("push", `[{"body":"é\n"},{"body":""},{"body":"c"}]`).List()
	pushed = append(pushed, q.send("push", `{"body":"d"}`).Object())

	first, rest := q.receive(""), q.receive(`{"count":100}`)

	assert.Equal(t, []any{"é\n"}, rig.Column(first, "body"))
	assert.Equal(t, []any{"", "c", "d"}, rig.Column(rest, "body"))
	assert.Equal(t, rig.Column(pushed[1:], "messageId"), rig.Column(rest, "messageId"))
	assert.Empty(t, q.receive(`{"wait":"10ms"}`))
	assert.True(t, q.use("ack", first[0], rig.Object{}))
	q.requireCounts(0, 3, 0)
}

func TestADelayedPushIsNotReceivedEarly(t *testing.T) {
	t.Parallel()
	q, start := newJobs(t), time.Now()
	q.send("push", `[{"body":"later","delay":"1h"},{"body":"soon","delay":"300ms"}]`).OK()

	assert.Equal(t, "soon", q.next("1h")["body"])
	assert.GreaterOrEqual(t, time.Since(start), 300*time.Millisecond)
	q.requireCounts(0, 1, 1)
}

func TestPushesAreDeduplicatedWithinTheirQueue(t *testing.T) {
	t.Parallel()
	const push = `{"body":"a","deduplicationId":"once"}`
	q := newJobs(t)
	first := q.send("push", push).Object()

	assert.Equal(t, rig.Object{"messageId": first["messageId"], "deduplicated": true}, q.send("push", push).Object())
	assert.NotContains(t, q.Post("/v1/queues/other/push", nil, push).Object(), "deduplicated")
	q.requireCounts(1, 0, 0)
}

// startPoll returns once a long poll has found the queue empty. The server must
// be private, and the queue must never have been used.
func (q jobs) startPoll(server *testkit.Redis) <-chan *rig.Reply {
	client := server.Client()
	require.NoError(q.t, client.ConfigSet(q.t.Context(), "slowlog-log-slower-than", "0").Err())
	require.NoError(q.t, client.ConfigSet(q.t.Context(), "slowlog-max-len", "10000").Err())

	reply := make(chan *rig.Reply, 1)
	go func() {
		defer close(reply)
		reply <- q.send("receive", `{"wait":"20s"}`)
	}()
	rig.Await(q.t, "the poll's first look", func() bool {
		for _, command := range client.SlowLogGet(q.t.Context(), -1).Val() {
			if strings.Contains(strings.Join(command.Args, " "), "jobs") {
				return true
			}
		}
		return false
	})
	return reply
}

func TestALongPollGetsWhatIsPushedOnAnotherNode(t *testing.T) {
	t.Parallel()
	server := testkit.StartRedis(t)
	nodes := twoNodes(t, rig.Settings{"REDIS_URL": server.URL()})
	poll := jobs{nodes[0], t}.startPoll(server)

	jobs{nodes[1], t}.send("push", `{"body":"a"}`).OK()

	assert.Equal(t, []any{"a"}, rig.Column((<-poll).Items("messages"), "body"))
}

func TestAStoppingNodeAnswersItsLongPolls(t *testing.T) {
	t.Parallel()
	server := testkit.StartRedis(t)
	q := newJobs(t, rig.Settings{"REDIS_URL": server.URL(), "SHUTDOWN_GRACE": "10s"}) // which would cut the poll off
	poll := q.startPoll(server)

	q.Stop()

	assert.Empty(t, (<-poll).Items("messages"))
}

func TestALapsedMessageComesBackAndItsOldReceiptIsStale(t *testing.T) {
	t.Parallel()
	q, start := newJobs(t), time.Now()
	q.send("push", `{"body":"a"}`).OK()

	lapsed, again := q.next("300ms"), q.next("1h")

	assert.GreaterOrEqual(t, time.Since(start), 300*time.Millisecond)
	assert.Equal(t, lapsed["messageId"], again["messageId"])
	assert.EqualValues(t, 1, again["retried"])
	for _, action := range []string{"ack", "extend", "hand-back"} {
		assert.False(t, q.use(action, lapsed, rig.Object{}), action)
	}
	q.requireCounts(0, 1, 0)
	assert.True(t, q.use("ack", again, rig.Object{}))
	q.requireCounts(0, 0, 0)
}

func TestExtendSetsTheVisibilityAfresh(t *testing.T) {
	t.Parallel()
	q := newJobs(t)
	q.send("push", `[{"body":"kept"},{"body":"lapses"}]`).OK()
	received := q.receive(`{"count":2,"visibility":"1h"}`)
	kept := received[0]

	require.True(t, q.use("extend", kept, rig.Object{"visibility": "2h"}))
	require.True(t, q.use("extend", received[1], rig.Object{"visibility": "10ms"}))
	assert.Equal(t, "lapses", q.next("1h")["body"])
	q.requireCounts(0, 2, 0)

	require.True(t, q.use("extend", kept, rig.Object{"visibility": "10ms"}))
	assert.Equal(t, "kept", q.next("1h")["body"])
}

func TestAMessageHandedBackWaitsOutItsDelay(t *testing.T) {
	t.Parallel()
	q := newJobs(t)
	q.send("push", `{"body":"a"}`).OK()

	require.True(t, q.use("hand-back", q.next("1h"), rig.Object{}))
	again := q.next("1h")
	require.True(t, q.use("hand-back", again, rig.Object{"delay": "1h"}))

	assert.EqualValues(t, 1, again["retried"])
	assert.Empty(t, q.receive(""))
	q.requireCounts(0, 0, 1)
}

func TestAPulledMessageOutOfRetriesIsADeadLetterThatCanBeReplayed(t *testing.T) {
	t.Parallel()
	q := newJobs(t)
	q.send("push", `{"body":"a","retries":1}`).OK()
	q.use("hand-back", q.next("1h"), rig.Object{})
	q.next("10ms")

	letter := q.AwaitDeadLetters(1)[0]
	assert.Equal(t, "jobs", letter["pullQueue"])
	assert.Len(t, q.Get("/v2/dlq?pullQueue=jobs").Items("messages"), 1)
	assert.Empty(t, q.Get("/v2/dlq?pullQueue=other").Items("messages"))
	q.requireCounts(0, 0, 0)

	q.Post("/v2/dlq/retry/"+letter["dlqId"].(string), nil, "").OK()
	replayed := q.next("1h")
	assert.Equal(t, "a", replayed["body"])
	assert.EqualValues(t, 0, replayed["retried"])
}

func TestTheOldestAgeCountsUntilTheAcknowledgement(t *testing.T) {
	t.Parallel()
	q := newJobs(t)
	age := func() float64 { return q.Get("/v1/queues/jobs").Object()["oldestAge"].(float64) }
	q.send("push", `[{"body":"a"},{"body":"not due","delay":"1h"}]`).OK()
	rig.Await(t, "the message to age", func() bool { return age() >= 50 })

	received := q.next("1h")
	assert.GreaterOrEqual(t, age(), 50.0)
	q.use("ack", received, rig.Object{})
	assert.Zero(t, age())
}

func TestPurgeAndDeleteTakeEveryMessageOfOneQueue(t *testing.T) {
	t.Parallel()
	const three = `[{"body":"in flight"},{"body":"ready"},{"body":"delayed","delay":"1h"}]`
	q := newJobs(t)
	q.Post("/v1/queues/other/push", nil, three).OK()
	q.send("push", three).OK()
	inFlight := q.next("1h")

	assert.Equal(t, rig.Object{"purged": 3.0}, q.send("purge", "").Object())
	q.requireCounts(0, 0, 0)
	assert.False(t, q.use("hand-back", inFlight, rig.Object{}))

	q.send("push", three).OK()
	q.next("1h")
	q.Delete("/v1/queues/jobs").OK()
	q.Get("/v1/queues/jobs").Refused(404, "jobs")
	assert.Empty(t, q.receive(""))
	left := q.Get("/v1/queues").List()
	assert.Equal(t, []any{"other"}, rig.Column(left, "name"))
	assert.Equal(t, []any{2.0}, rig.Column(left, "depth"))
}

func TestBadInputToAPullQueueStoresNothing(t *testing.T) {
	t.Parallel()
	q := newJobs(t)
	for _, bad := range []struct{ action, body, cause string }{
		{"push", ``, "send a message"},
		{"push", `{"body":`, "JSON"},
		{"push", `{"body":1}`, "body"},
		{"push", `[{"body":"good"},{}]`, "item 1: body is missing"},
		{"push", `{"body":"a","delay":"soon"}`, "delay"},
		{"push", `{"body":"a","retries":-1}`, "retries"},
		{"receive", `{"count":0}`, "count"},
		{"receive", `{"count":101}`, "count"},
		{"receive", `{"wait":"1d"}`, "wait"},
		{"receive", `{"visibility":"0s"}`, "visibility"},
		{"ack", `{}`, "receipts"},
		{"ack", `{"receipts":["made-up"]}`, "receipt 0"},
		{"extend", `{"receipts":[],"visibility":"long"}`, "visibility"},
		{"hand-back", `{"receipts":[],"delay":"soon"}`, "delay"},
	} {
		q.send(bad.action, bad.body).Refused(400, bad.cause)
	}
	q.send("push", "["+strings.Repeat(`{"body":"a"},`, 1000)+`{"body":"a"}]`).Refused(413, "1000")
	q.Post("/v1/queues/a:b/push", nil, `{"body":"a"}`).Refused(400, "queue name")

	assert.Empty(t, q.Get("/v1/queues").List())
	assert.Empty(t, q.Get("/v2/logs").Items("logs"))
}
