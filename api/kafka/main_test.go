package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// events is the topic of that name.
type events struct {
	*rig.Rig
}

func newEvents(t *testing.T, settings ...rig.Settings) events {
	return events{rig.New(t, settings...)}
}

func (e events) send(path, body string) *rig.Reply {
	return e.Post("/kafka/"+path, nil, body)
}

func (e events) produce(values ...string) *rig.Reply {
	records := make([]string, len(values))
	for i, value := range values {
		records[i] = fmt.Sprintf(`{"topic":"events","value":%q}`, value)
	}
	return e.send("produce", "["+strings.Join(records, ",")+"]")
}

func position(offset any) string {
	return fmt.Sprintf(`{"topic":"events","partition":0,"offset":%v}`, offset)
}

func (e events) offsetAt(when string) any {
	return e.send("offsets/"+when, `[{"topic":"events","partition":0}]`).List()[0]["offset"]
}

// consume reads without waiting. A consumer is named group/instance.
func (e events) consume(consumer string, settings rig.Header) *rig.Reply {
	return e.Post("/kafka/consume/"+consumer, settings, `{"topic":"events","timeout":0}`)
}

func (e events) committed(group string) []any {
	return rig.Column(e.send("committed/"+group+"/any", `[{"topic":"events","partition":0}]`).List(), "offset")
}

func values(reply *rig.Reply) []any {
	return rig.Column(reply.List(), "value")
}
