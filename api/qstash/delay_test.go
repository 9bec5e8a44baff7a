package qstash_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestADelayJustGoneByIsNoDelay(t *testing.T) {
	t.Parallel()
	r, receiver, callbacks := rig.New(t), rig.NewReceiver(t), rig.NewReceiver(t)
	for _, delay := range []string{"-0s", "-3h"} {
		r.Publish(receiver.URL, rig.Header{"Upstash-Delay": delay, "Upstash-Callback": callbacks.URL, "Upstash-Callback-Delay": delay}, delay)
		assert.Equal(t, delay, string(receiver.Next().Body))
		callbacks.Next()
	}
	r.Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Delay": "--3s"}, "").Refused(400, "not a duration")
	r.Post("/v2/schedules/"+receiver.URL, rig.Header{"Upstash-Delay": "-3s", "Upstash-Cron": leapDay}, "").Refused(400, "Upstash-Delay")
}
