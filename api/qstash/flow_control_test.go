package qstash_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func underFlow(key, limits string) rig.Header {
	return rig.Header{"Upstash-Flow-Control-Key": key, "Upstash-Flow-Control-Value": limits}
}

func TestParallelismIsSharedAcrossURLs(t *testing.T) {
	t.Parallel()
	r, release := rig.New(t), make(chan struct{})
	receiver := rig.NewReceiver(t, rig.Hold(release))
	for _, path := range []string{"/a", "/b", "/c"} {
		r.Publish(receiver.URL+path, underFlow("k", " Parallelism = 2 "), "")
	}

	receiver.Await(2)
	awaitField(t, r, "/v2/flowControl/k", "waitListSize", 1.0)
	assertFields(t, rig.Object{"parallelismMax": 2.0, "parallelismCount": 2.0, "rateMax": 0.0}, r.Get("/v2/flowControl/k").Object())
	assert.Equal(t, 2.0, r.Get("/v2/globalParallelism").Object()["parallelismCount"])

	close(release)
	receiver.Await(3)
	awaitField(t, r, "/v2/flowControl/k", "parallelismCount", 0.0)
}

func TestResettingTheRateOpensANewWindow(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	const path = "/v2/flowControl/users/7"
	for range 3 {
		r.Publish(receiver.URL, underFlow("users/7", "period=1h,rate=1"), "")
	}

	for i, action := range []string{"/resetRate", "/reset"} {
		awaitField(t, r, path, "waitListSize", float64(2-i))
		assert.Len(t, receiver.Await(i+1), i+1)
		flow := r.Get(path).Object()
		assertFields(t, rig.Object{"flowControlKey": "users/7", "rateMax": 1.0, "rateCount": 1.0, "ratePeriod": 3600.0}, flow)
		assert.InDelta(t, time.Now().Unix(), flow["ratePeriodStart"], 3600)
		r.Post(path+action, nil, "").OK()
	}
	receiver.Await(3)
}

func TestPinnedLimitsOutlastMessages(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	const path = "/v2/flowControl/k"
	publish := func() { r.Publish(receiver.URL, underFlow("k", "parallelism=9, rate=9, period=9s"), "") }

	r.Post(path+"/pin?parallelism=2&rate=30&period=60", nil, "").OK()
	publish()
	assertFields(t, rig.Object{
		"parallelismMax": 2.0, "rateMax": 30.0, "ratePeriod": 60.0, "isPinnedParallelism": true, "isPinnedRate": true,
	}, r.Get(path).Object())

	r.Post(path+"/unpin?rate=True&parallelism=False", nil, "").OK()
	assertFields(t, rig.Object{"rateMax": 30.0, "isPinnedParallelism": true, "isPinnedRate": false}, r.Get(path).Object())
	publish()
	assertFields(t, rig.Object{"parallelismMax": 2.0, "rateMax": 9.0, "ratePeriod": 9.0}, r.Get(path).Object())
}

func TestAMessageObeysBothItsQueueAndItsFlowKey(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	const path = "/v2/flowControl/a/pause" // a key that ends like an action
	r.Post(path+"/pause", nil, "").OK()
	enqueue(r, "q", receiver.URL, underFlow("a/pause", "parallelism=5"), "first")
	enqueue(r, "q", receiver.URL, nil, "second")
	awaitField(t, r, path, "waitListSize", 1.0)
	overtake(t, r)
	assert.Empty(t, receiver.All())
	assert.Equal(t, true, r.Get(path).Object()["isPaused"])

	r.Post(path+"/resume", nil, "").OK()

	assert.Equal(t, []string{"first", "second"}, rig.Bodies(receiver.Await(2)))
}

func TestFlowKeysCanBeSearched(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, key := range []string{"user-1", "user-2", "other"} {
		r.Post("/v2/flowControl/"+key+"/pause", nil, "").OK()
	}

	assert.Len(t, r.Get("/v2/flowControl").List(), 3)
	assert.Len(t, r.Get("/v2/flowControl/").List(), 3)
	assert.ElementsMatch(t, []any{"user-1", "user-2"}, rig.Column(r.Get("/v2/flowControl?search=user").List(), "flowControlKey"))
}

func TestBadFlowControlIsRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	for _, limits := range []string{"", ",", "rate=0", "rate", "speed=1", "rate=1,period=8d", "rate=1,period=0s"} {
		r.Post("/v2/publish/"+receiver.URL, underFlow("k", limits), "").Refused(400, "Upstash-Flow-Control")
	}
	for action, cause := range map[string]string{"pin": "to pin", "pin?rat=1": "rat", "unpin": "rate=true", "unpin?rate=yes": "yes"} {
		r.Post("/v2/flowControl/k/"+action, nil, "").Refused(400, cause)
	}
	r.Post("/v2/flowControl/k/halt", nil, "").Refused(404, "resetRate")
	r.Get("/v2/flowControl/k").Refused(404, "k not found")
}

func TestAPeriodCannotBePinnedWithoutARate(t *testing.T) {
	t.Parallel()
	rig.New(t).Post("/v2/flowControl/k/pin?period=60", nil, "").Refused(400, "no rate")
}
