package kafka_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestCredentialsMayBeBasicOrBearer(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	secret, reader := auth.GenerateSecret(app), auth.GenerateSecret(app)
	e := newEvents(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s:read", app, secret, reader)})
	produceAs := func(user, password string) *rig.Reply {
		basic := rig.Header{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
		return e.Post("/kafka/produce", basic, `{"topic":"events","value":"basic"}`)
	}

	produceAs(app, secret).OK()
	e.produce("bearer").OK()
	produceAs("another", secret).Refused(401, "user name")
	produceAs(app, "wrong").Refused(401, "token")
	produceAs(app, reader).Refused(403, "queues")
	e.As(reader).Post("/kafka/consume/g/a", nil, `{"topic":"events"}`).Refused(403, "queues")
	anonymous := e.As("").Get("/kafka/topics")
	anonymous.Refused(401, "token")

	assert.Contains(t, string(anonymous.Body), `"status":401`)
	assert.Equal(t, []any{"basic", "bearer"}, values(e.As(reader).Post("/kafka/fetch", nil, position(0))))
}

func TestARecordIsFetchedAsItWasProduced(t *testing.T) {
	t.Parallel()
	e := newEvents(t)

	receipts := e.send("produce", `[
		{"topic":"events","key":"k","value":"é\u0000","timestamp":5,"headers":[{"key":"h","value":"1"},{"key":"h","value":"2"}]},
		{"topic":"other","value":"","timestamp":6}]`)

	assert.JSONEq(t, `[
		{"topic":"events","partition":0,"offset":0,"timestamp":5},
		{"topic":"other","partition":0,"offset":0,"timestamp":6}]`, string(receipts.Body))
	assert.JSONEq(t, `[
		{"topic":"events","partition":0,"offset":0,"timestamp":5,"key":"k","value":"é\u0000","headers":[{"key":"h","value":"1"},{"key":"h","value":"2"}]},
		{"topic":"other","partition":0,"offset":0,"timestamp":6,"key":"","value":"","headers":[]}]`,
		string(e.send("fetch", `{"topicPartitionOffsets":[{"topic":"events","offset":0},{"topic":"other","offset":0}]}`).Body))
	assert.Equal(t, rig.Object{"events": 1.0, "other": 1.0}, e.Get("/kafka/topics").Object())
	assert.Empty(t, e.send("fetch", `{"topic":"events","offset":1,"timeout":10}`).List())
	e.send("fetch", position(2)).Refused(416, "past the end")
}

func TestOffsetsAreDenseUnderConcurrentProducers(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	produced := make([]any, 40)
	var producers sync.WaitGroup
	for i := range len(produced) / 2 {
		producers.Go(func() {
			first, second := fmt.Sprint(i, "a"), fmt.Sprint(i, "b")
			offset := int(e.produce(first, second).List()[0]["offset"].(float64))
			produced[offset], produced[offset+1] = first, second
		})
	}
	producers.Wait()

	records := e.send("fetch", position(0)).List()
	assert.Equal(t, produced, rig.Column(records, "value"))
	for i, record := range records {
		assert.EqualValues(t, i, record["offset"])
	}
}

func TestATimestampFindsTheFirstRecordAtOrAfterIt(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	assert.Zero(t, e.offsetAt("latest"))
	for _, timestamp := range []int{100, 300, 200, 300, 400} {
		e.send("produce", fmt.Sprintf(`{"topic":"events","value":"v","timestamp":%d}`, timestamp)).OK()
	}

	for when, offset := range map[string]int{"earliest": 0, "100": 0, "101": 1, "200": 1, "300": 1, "301": 4, "401": 5, "LATEST": 5} {
		assert.EqualValues(t, offset, e.offsetAt(when), when)
	}
}

func TestRecordsAreRefusedWhileMessagesStillHaveRoom(t *testing.T) {
	t.Parallel()
	const maxMemory = 32 << 20
	e := newEvents(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t, "--maxmemory", strconv.Itoa(maxMemory)).URL()})
	value := strings.Repeat("x", 60<<10)

	stored, reply := 0, e.produce(value)
	for ; reply.Status == 200; reply = e.produce(value) {
		stored++
		require.Less(t, stored*len(value), maxMemory*3/4, "records were never refused")
	}

	reply.Refused(503, "STORE_MAX_MEMORY")
	assert.Greater(t, stored*len(value), maxMemory/5, "records were refused early")
	assert.EqualValues(t, stored, e.offsetAt("latest"))
	for range 32 {
		e.Post("/v1/queues/jobs/push", nil, `{"body":"`+value+`"}`).OK()
	}
	assert.NotEmpty(t, e.consume("g/a", earliest).List())
}

func TestBadInputStoresNothing(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	for _, bad := range []struct{ path, body, cause string }{
		{"produce", ``, "send a record"},
		{"produce", `{"topic":`, "JSON"},
		{"produce", `[{"topic":"events","value":"good"},{"topic":"events"}]`, "record 1: value is missing"},
		{"produce", `{"topic":"a/b","value":"v"}`, "topic"},
		{"produce", `{"topic":"events","value":"v","partition":1}`, "only partition 0"},
		{"produce", `{"topic":"events","value":"v","timestamp":-1}`, "timestamp"},
		{"fetch", `{"topic":"events"}`, "offset"},
		{"fetch", `{"topic":"events","offset":0,"timeout":60001}`, "timeout"},
		{"offsets/yesterday", `[]`, "earliest, latest or"},
		{"consume/g/a", `{}`, "topic"},
		{"consume/g:h/a", `{"topic":"events"}`, "name"},
		{"commit/g/a", position(-1), "offset"},
	} {
		e.send(bad.path, bad.body).Refused(400, bad.cause)
	}
	for name, value := range (rig.Header{
		"Kafka-Enable-Auto-Commit": "maybe", "Kafka-Auto-Commit-Interval": "5s", "Kafka-Auto-Offset-Reset": "oldest", "Kafka-Session-Timeout-Ms": "1999",
	}) {
		e.consume("g/a", rig.Header{name: value}).Refused(400, name)
	}
	e.produce(slices.Repeat([]string{"v"}, 1001)...).Refused(413, "1000")
	e.produce("good", strings.Repeat("x", 1<<20+1)).Refused(413, "bytes")

	assert.Empty(t, e.Get("/kafka/topics").Object())
	assert.Empty(t, e.Get("/kafka/consumers").List())
	assert.Empty(t, e.committed("g"))
}
