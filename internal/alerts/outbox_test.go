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
	assert.Equal(t, []*outgoing{box[3], box[4]}, box.takeDue())
	rest := box[1:]
	assert.Equal(t, []*outgoing{box[1], box[3], box[4]}, rest.takeDue())
}

func TestAnOverfullOutboxPublishesItsOldest(t *testing.T) {
	t.Parallel()
	box := outbox{{Troubles: []string{"a"}, MessageID: "retrying"}}
	for range maxOutbox {
		box = append(box, &outgoing{Troubles: []string{"a"}})
	}
	second := box[1]
	assert.Empty(t, box.takeDue())
	assert.Len(t, box, maxOutbox)

	box = append(box, &outgoing{Troubles: []string{"a"}})
	assert.Equal(t, []*outgoing{second}, box.takeDue())
}
