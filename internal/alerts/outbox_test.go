package alerts

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheOutboxKeepsOrderForEachAlertAndTrouble(t *testing.T) {
	t.Parallel()
	box := outbox{
		{Recipient: "ops", Troubles: []string{"a"}, MessageID: "retrying"},
		{Recipient: "ops", Troubles: []string{"b", "a"}},
		{Recipient: "ops", Troubles: []string{"b"}},
		{Recipient: "ops", Troubles: []string{"c"}},
		{Recipient: "pager", Troubles: []string{"a"}},
	}
	assert.Equal(t, []*outgoing{box[3], box[4]}, box.due())
	assert.Equal(t, []*outgoing{box[1], box[3], box[4]}, box[1:].due())
}

func TestAnOverfullOutboxPublishesItsOldest(t *testing.T) {
	t.Parallel()
	box := outbox{{Troubles: []string{"a"}, MessageID: "retrying"}}
	for range maxOutbox {
		box = append(box, &outgoing{Troubles: []string{"a"}})
	}
	assert.Empty(t, box.due())
	assert.Equal(t, []*outgoing{box[1]}, append(box, &outgoing{Troubles: []string{"a"}}).due())
}
