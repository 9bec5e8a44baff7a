package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

const offsetReset = "Kafka-Auto-Offset-Reset"

var (
	earliest = rig.Header{offsetReset: "earliest", "Kafka-Auto-Commit-Interval": "0"}
	byHand   = rig.Header{offsetReset: "earliest", "Kafka-Auto-Commit-Interval": "0", "Kafka-Enable-Auto-Commit": "false"}
)

func TestOneInstanceOfAGroupReadsATopicAtATime(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	e.produce("a").OK()
	assert.Equal(t, []any{"a"}, values(e.consume("g/first", earliest)))
	e.produce("b").OK()

	assert.Empty(t, values(e.consume("g/second", earliest)))
	e.send("commit/g/second", position(2)).Refused(409, "another instance")
	assert.Equal(t, []any{"a", "b"}, values(e.consume("other/first", earliest)))
	assert.JSONEq(t, `[
		{"name":"g","instances":[{"name":"first","topics":[{"topic":"events","partitions":[0]}]},{"name":"second","topics":[]}]},
		{"name":"other","instances":[{"name":"first","topics":[{"topic":"events","partitions":[0]}]}]}]`,
		string(e.Get("/kafka/consumers").Body))

	e.send("delete-consumer/g/first", "").OK()
	assert.Equal(t, []any{"b"}, values(e.consume("g/second", earliest)))
}

func TestASilentInstancesSuccessorGetsWhatItHadNotCommitted(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	e.produce("a", "b").OK()
	e.send("commit/g/crashed", position(1)).OK()
	assert.Equal(t, []any{"b"}, values(e.consume("g/crashed", rig.Header{"Kafka-Session-Timeout-Ms": "2000"})))

	assert.Equal(t, []any{"b"}, values(e.send("consume/g/successor", `{"topic":"events","timeout":25000}`)))

	rig.Await(t, "the session to end", func() bool { return len(e.Get("/kafka/consumers").List()[0]["instances"].([]any)) == 1 })
	e.send("commit/g/crashed", "").Refused(409, "session has ended")
}

func TestAutoCommitWaitsForTheNextConsume(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	e.produce("a", "b").OK()

	e.consume("g/a", earliest).OK()
	assert.Equal(t, []any{0.0}, e.committed("g"))
	assert.Empty(t, values(e.consume("g/a", earliest)))
	assert.Equal(t, []any{2.0}, e.committed("g"))
}

func TestWithoutAutoCommitOnlyACommitMovesTheGroup(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	e.produce("a", "b", "c").OK()
	e.consume("g/a", byHand).OK()
	assert.Empty(t, values(e.consume("g/a", earliest)), "the first call's settings hold")
	assert.Equal(t, []any{0.0}, e.committed("g"))

	assert.JSONEq(t, `{"result":"Success","status":200}`, string(e.send("commit/g/a", "").Body))
	assert.Equal(t, []any{3.0}, e.committed("g"))
	e.send("commit/g/a", position(1)).OK()
	e.send("commit/g/a", "["+position(2)+","+position(4)+"]").Refused(416, "past the end")
	e.send("delete-consumer/g/a", "").OK()

	assert.Equal(t, []any{"b", "c"}, values(e.consume("g/b", byHand)))
}

func TestTheOffsetResetSaysWhereANewGroupStarts(t *testing.T) {
	t.Parallel()
	e := newEvents(t)
	e.produce("old").OK()

	e.consume("none/a", rig.Header{offsetReset: "none"}).Refused(409, "committed no offset")
	assert.Empty(t, e.committed("none"))
	assert.Empty(t, values(e.consume("latest/a", nil)))
	assert.Equal(t, []any{1.0}, e.committed("latest"))
	e.produce("new").OK()

	assert.Equal(t, []any{"new"}, values(e.consume("latest/a", nil)))
	assert.Equal(t, []any{"old", "new"}, values(e.consume("earliest/a", rig.Header{offsetReset: "EARLIEST"})))
}

func TestAReaderBehindTheRetentionIsToldAndCanGoOn(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		settings rig.Settings
		oldest   float64
	}{
		"by age":  {rig.Settings{"TOPIC_RETENTION": "1s"}, 3},
		"by size": {rig.Settings{"TOPIC_MAX_BYTES": "1MiB"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, large := newEvents(t, test.settings), strings.Repeat("x", 400<<10)
			e.consume("g/a", earliest).OK()
			for range 3 {
				e.produce(large).OK()
			}
			rig.Await(t, "retention", func() bool { return e.offsetAt("earliest") == test.oldest })

			advice := fmt.Sprint("commit offset ", test.oldest)
			e.send("fetch", position(0)).Refused(416, advice)
			e.consume("g/a", earliest).Refused(416, advice)
			e.consume("g/a", earliest).Refused(416, advice)

			e.send("commit/g/a", position(test.oldest)).OK()
			assert.Len(t, e.consume("g/a", earliest).List(), 3-int(test.oldest))
		})
	}
}
