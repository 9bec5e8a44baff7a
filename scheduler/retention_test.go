package scheduler_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

func awaitForgotten(t *testing.T, r *rig.Rig, id string) {
	rig.Await(t, "the message to be forgotten", func() bool {
		_, err := queue.Get(t.Context(), r.App, id)
		return errors.Is(err, redisx.ErrNotFound)
	})
}

func TestHistoryAgesOutButWaitingMessagesAndDeadLettersStay(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"HISTORY_RETENTION": "1ms"})
	receiver := rig.NewReceiver(t, rig.Status(500), rig.Status(200))
	waiting := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0"}, "dead")
	r.AwaitDeadLetters(1)

	awaitForgotten(t, r, r.Publish(receiver.URL, nil, ""))

	r.Get("/v2/messages/" + waiting).OK()
	assert.Equal(t, "dead", r.AwaitDeadLetters(1)[0]["body"])
}

func TestDeadLettersAgeOutOnceGivenARetention(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"HISTORY_RETENTION": "1ms", "DEAD_LETTER_RETENTION": "1ms"})

	awaitForgotten(t, r, r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, ""))

	assert.Empty(t, r.Get("/v2/dlq").Items("messages"))
}
