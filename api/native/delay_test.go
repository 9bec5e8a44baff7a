package native_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestADelayJustGoneByIsNoDelay(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	id := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "moved")
	r.Post("/v1/messages/"+id+"/reschedule", nil, `{"delay":"-3h"}`).OK()
	assert.Equal(t, "moved", string(receiver.Next().Body))

	const queue = "/v1/queues/jobs"
	receive := func() []rig.Object { return r.Post(queue+"/receive", nil, `{"wait":"10s"}`).Items("messages") }
	r.Post(queue+"/push", nil, `{"body":"x","delay":"-3h"}`).OK()
	received := receive()
	require.Len(t, received, 1)
	r.Post(queue+"/hand-back", nil, fmt.Sprintf(`{"receipts":[%q],"delay":"-3h"}`, received[0]["receipt"])).OK()
	assert.Len(t, receive(), 1)
}
