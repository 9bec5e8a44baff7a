package qstash_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAQueueKeepsOrderAcrossRetriesAndCallbacks(t *testing.T) {
	t.Parallel()
	r, release := rig.New(t), make(chan struct{})
	receiver := rig.NewReceiver(t, rig.Status(500), rig.Status(500), rig.Hold(release), rig.Status(200))
	r.Post("/v2/queues/q/pause", nil, "").OK()
	enqueue(r, "q", receiver.URL+"/first", rig.Header{
		"Upstash-Retries": "1", "Upstash-Retry-Delay": "50", "Upstash-Failure-Callback": receiver.URL + "/callback",
	}, "")
	enqueue(r, "q", receiver.URL+"/second", nil, "")
	enqueue(r, "q", receiver.URL+"/third", nil, "")
	r.Post("/v2/queues/q/resume", nil, "").OK()

	for _, target := range []string{"/first", "/first", "/callback"} {
		assert.Equal(t, target, receiver.Next().Target)
	}
	overtake(t, r)
	assert.Len(t, receiver.All(), 3, "an open callback holds the queue up")

	close(release)
	assert.Equal(t, "/second", receiver.Next().Target)
	assert.Equal(t, "/third", receiver.Next().Target)
	awaitField(t, r, "/v2/queues/q", "lag", 0.0)
}

func TestADelayedMessageBlocksNothingInItsQueue(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	late := enqueue(r, "q", receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "late")

	enqueue(r, "q", receiver.URL, nil, "prompt")

	assert.Equal(t, "prompt", string(receiver.Next().Body))
	awaitField(t, r, "/v2/queues/q", "lag", 1.0)
	r.Post("/v2/messages/"+late+"/retry", nil, "").Refused(400, "in queue q")
}

func TestAPausedQueueAcceptsAndThenDeliversAtItsParallelism(t *testing.T) {
	t.Parallel()
	r, release := rig.New(t), make(chan struct{})
	receiver := rig.NewReceiver(t, rig.Hold(release))
	r.Post("/v2/queues", nil, `{"queueName":"q","parallelism":2,"paused":true}`).OK()
	for _, body := range []string{"a", "b", "c"} {
		enqueue(r, "q", receiver.URL, nil, body)
	}
	overtake(t, r)
	assert.Empty(t, receiver.All())
	assertFields(t, rig.Object{"name": "q", "parallelism": 2.0, "paused": true, "lag": 3.0}, r.Get("/v2/queues").List()[0])

	r.Post("/v2/queues", nil, `{"queueName":"q","paused":false}`).OK()

	receiver.Await(2)
	overtake(t, r)
	assert.ElementsMatch(t, []string{"a", "b"}, rig.Bodies(receiver.All()))
	close(release)
	receiver.Await(3)
}

func TestDeletingAQueueCancelsItsMessages(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	r.Post("/v2/queues/q/pause", nil, "").OK()
	ids := []string{enqueue(r, "q", receiver.URL, nil, ""), enqueue(r, "q", receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")}

	r.Delete("/v2/queues/q").OK()

	r.Delete("/v2/queues/q").OK()
	r.Get("/v2/queues/q").Refused(404, "queue q not found")
	assert.ElementsMatch(t, ids, rig.Column(awaitLogs(t, r, "state=CANCELED", 2), "messageId"))
	enqueue(r, "q", receiver.URL, nil, "afresh")
	assert.Equal(t, "afresh", string(receiver.Next().Body))
}

func TestBadQueuesAreRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	r.Post("/v2/queues", nil, `{"queueName":"a b"}`).Refused(400, "queue name")
	r.Post("/v2/queues", nil, `{"queueName":"q","parallelism":-1}`).Refused(400, "parallelism")
	r.Post("/v2/queues", nil, `{"queueName":"q","parallelism":"2"}`).Refused(400, "parallelism")
	r.Post("/v2/enqueue/a%20b/"+receiver.URL, nil, "").Refused(400, "queue name")
	r.Post("/v2/enqueue/q", nil, "").Refused(400, "destination")

	assert.Empty(t, r.Get("/v2/queues").List())
}

func TestAScheduleFeedsAQueueAndAGroup(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL+"/a", receiver.URL+"/b")
	setDefaults(r, "g", `{"Upstash-Forward-Team":"red"}`).OK()
	r.Post("/v2/queues/q/pause", nil, "").OK()

	r.Post("/v2/schedules/g", rig.Header{"Upstash-Cron": "* * * * * *", "Upstash-Schedule-Id": "s", "Upstash-Queue-Name": "q"}, "").OK()

	awaitLogs(t, r, "scheduleId=s&queueName=q&topicName=g", 2)
	assertFields(t, rig.Object{"destination": "g", "queueName": "q"}, r.Get("/v2/schedules/s").Object())
	assert.Empty(t, receiver.All())
	r.Post("/v2/queues/q/resume", nil, "").OK()
	for _, target := range []string{"/a", "/b"} {
		got := receiver.Next()
		assert.Equal(t, target, got.Target)
		assert.Subset(t, got.Header, http.Header{"Team": {"red"}, "Upstash-Topic-Name": {"g"}, "Upstash-Schedule-Id": {"s"}})
	}
}
