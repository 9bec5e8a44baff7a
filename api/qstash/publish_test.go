package qstash_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

func TestTheBytesAreTheUsers(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	keys, err := r.App.Keys(t.Context())
	require.NoError(t, err)
	const target = "/a%2Fb+c//d?x=1%262&x=0"

	for _, body := range []string{"", "{ \"a\" :\t1 }\r\n", "\xff\x00", strings.Repeat("\xff\x00", 1<<20)} {
		r.Publish(receiver.URL+target, nil, body)

		got := receiver.Next()
		assert.Equal(t, target, got.Target)
		assert.True(t, body == string(got.Body), "the body changed")
		assert.NoError(t, signing.Verify(keys.JWT, got.Header.Get(signing.Header), receiver.URL+target, got.Body, time.Now()))
		assert.NotContains(t, got.Header, "Content-Type")
	}
}

func TestOnlyForwardedHeadersAndOursAreDelivered(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	id := r.Publish(receiver.URL+"/?upstash-method=delete&upstash-forward-b=2", rig.Header{
		"Content-Type":                        "text/csv",
		"Cookie":                              "not forwarded",
		"Upstash-Method":                      "put",
		"upstash-forward-x-a":                 "1",
		"Upstash-Forward-Content-Length":      "999",
		"Upstash-Forward-Upstash-Message-Id":  "forged",
		"Upstash-Forward-Upstash-Schedule-Id": "forged",
		"Upstash-Telemetry-Sdk":               "ignored",
	}, "a,b")

	got := receiver.Next()
	assert.Equal(t, "PUT", got.Method)
	assert.Equal(t, "/", got.Target)
	got.Header.Del(signing.Header)
	assert.EqualValues(t, map[string][]string{
		"B": {"2"}, "X-A": {"1"}, "Content-Type": {"text/csv"}, "Content-Length": {"3"}, "User-Agent": {"Upstash-QStash"},
		"Upstash-Message-Id": {id}, "Upstash-Retried": {"0"}, "Upstash-Caller-Ip": {"127.0.0.1"},
	}, got.Header)
}

func TestDelayAndNotBeforeAreNeverEarly(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	start := time.Now()
	r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "300ms"}, "")
	assert.GreaterOrEqual(t, receiver.Next().At.Sub(start), 300*time.Millisecond)

	due := time.Now().Add(time.Second).Truncate(time.Second)
	r.Publish(receiver.URL, rig.Header{"Upstash-Not-Before": fmt.Sprint(due.Unix()), "Upstash-Delay": "1d"}, "")
	assert.False(t, receiver.Next().At.Before(due))
}

func TestFiftyConcurrentPublishesWithOneDedupIDAreOneMessage(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	replies := make([]*rig.Reply, 50)
	var publishers sync.WaitGroup
	for i := range replies {
		publishers.Go(func() {
			replies[i] = r.Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Deduplication-Id": "order:{1} é"}, "once")
		})
	}
	publishers.Wait()

	ids, statuses := map[any]bool{}, map[int]int{}
	for _, reply := range replies {
		ids[reply.Object()["messageId"]] = true
		statuses[reply.Status]++
	}
	assert.Len(t, ids, 1)
	assert.Equal(t, map[int]int{200: 1, 202: 49}, statuses)

	receiver.Await(1)
	r.Publish(receiver.URL, nil, "last")
	assert.Equal(t, []string{"once", "last"}, rig.Bodies(receiver.Await(2)))
}

func TestContentDedupCoversURLBodyAndHeaders(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	publish := func(path, header, body string) string {
		return r.Publish(receiver.URL+path, rig.Header{"Upstash-Content-Based-Deduplication": "True", "Upstash-Forward-A": header}, body)
	}

	id := publish("/a", "1", "x")

	assert.Equal(t, id, publish("/a", "1", "x"))
	assert.NotContains(t, []string{publish("/b", "1", "x"), publish("/a", "2", "x"), publish("/a", "1", "y")}, id)
}

func TestBadOptionsAreNamedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	for _, option := range []string{
		"Upstash-Delay: 999999999999d", "Upstash-Delay: soon", "Upstash-Timeout: 13h", "Upstash-Method: TRACE",
		"Upstash-Retries: -1", "Upstash-Retries: 101", "Upstash-Retry-Delay: 0/0", "Upstash-Retry-Delay: -1",
		"Upstash-Retry-Delay: 1..999999999", "Upstash-Not-Before: 1798761600000", "Upstash-Not-Before: NaN",
		"Upstash-Content-Based-Deduplication: maybe", "Upstash-Deduplication-Id: " + strings.Repeat("x", 1025),
		"Upstash-Timeout: 0s", "Upstash-Cron: @daily", "Upstash-Queue-Name: q", "Duepost-Debounce-Kye: k",
	} {
		name, value, _ := strings.Cut(option, ": ")
		r.Post("/v2/publish/"+receiver.URL, rig.Header{name: value}, "bad").Refused(400, name)
	}
	r.Post("/v2/publish/"+receiver.URL+"?upstash-forward-a=b%0Ac", nil, "bad").Refused(400, "line break")
	r.Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Forward-A": strings.Repeat("x", 40_000)}, "bad").Refused(400, "limit")
	r.Post("/v2/publish/", nil, "bad").Refused(400, "a non-empty destination must be provided")

	r.Publish(receiver.URL, nil, "good")
	assert.Equal(t, []string{"good"}, rig.Bodies(receiver.Await(1)))
}

func TestTheGuardRefusesAtPublishWhatItAlreadyKnows(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t, rig.Settings{"ALLOW_DESTINATIONS": ""}), rig.NewReceiver(t)

	r.Post("/v2/publish/"+receiver.URL, nil, "").Refused(400, "ALLOW_DESTINATIONS")
	r.Post("/v2/schedules/"+receiver.URL, rig.Header{"Upstash-Cron": "@yearly"}, "").Refused(400, "ALLOW_DESTINATIONS")
}
