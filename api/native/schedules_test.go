package native_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestRunningAScheduleLeavesItsTicksAlone(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+receiver.URL+`/a"},{"url":"`+receiver.URL+`/b"}]}`).OK()
	r.Post("/v2/schedules/g", rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "s", "Upstash-Delay": "1h"}, "now").OK()
	before := r.Get("/v2/schedules/s").Object()

	assert.Len(t, r.Post("/v1/schedules/s/run", nil, "").Object()["messageIds"], 2)

	assert.Equal(t, []string{"now", "now"}, []string{string(receiver.Next().Body), string(receiver.Next().Body)})
	after := r.Get("/v2/schedules/s").Object()
	assert.Len(t, after["lastScheduleStates"], 2)
	delete(after, "lastScheduleStates")
	assert.Equal(t, before, after)

	r.Do("DELETE", "/v2/topics/g", nil, "").OK()
	r.Post("/v1/schedules/s/run", nil, "").Refused(404, "topic g not found")
	r.Post("/v1/schedules/other/run", nil, "").Refused(404, "schedule other not found")
}

func TestARunDoesNotOverlapAnotherIfTheScheduleForbidsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Post("/v2/queues/held/pause", nil, "").OK()
	r.Post("/v2/schedules/"+rig.NewReceiver(t).URL, rig.Header{
		"Upstash-Cron": "@daily", "Upstash-Schedule-Id": "s", "Upstash-Queue-Name": "held", "Duepost-Paused": "true", "Duepost-Skip-If-Running": "true",
	}, "").OK()

	r.Post("/v1/schedules/s/run", nil, "").OK()
	r.Post("/v1/schedules/s/run", nil, "").Refused(409, "unfinished")

	assert.EqualValues(t, 1, r.Get("/v2/queues/held").Object()["lag"])
}
