package qstash_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAScheduleTicksAndReportsItsLastRun(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	id := r.Post("/v2/schedules/"+receiver.URL+"/pause", rig.Header{"Upstash-Cron": "* * * * * *"}, "tick").Object()["scheduleId"].(string)

	got := receiver.Next()
	r.Post("/v2/schedules/"+id+"/pause", nil, "").OK()

	assert.Equal(t, "/pause", got.Target)
	assert.Equal(t, "tick", string(got.Body))
	assert.Equal(t, id, got.Header.Get("Upstash-Schedule-Id"))
	rig.Await(t, "a successful run", func() bool {
		for _, state := range r.Get("/v2/schedules/" + id).Object()["lastScheduleStates"].(rig.Object) {
			return state == "SUCCESS"
		}
		return false
	})
}

func TestReplacingAScheduleReplacesEverything(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	path := "/v2/schedules/" + receiver.URL
	r.Post(path, rig.Header{"Upstash-Schedule-Id": "s", "Upstash-Cron": leapDay, "Upstash-Delay": "1m"}, "old").OK()
	r.Do("PATCH", "/v2/schedules/s/pause", nil, "").OK()
	created := r.Get("/v2/schedules/s").Object()["createdAt"]

	r.Post(path, rig.Header{"Upstash-Schedule-Id": "s", "Upstash-Cron": " CRON_TZ=Asia/Tokyo 0 9 29 2 * ", "Upstash-Timeout": "5s"}, "").OK()
	r.Do("PATCH", "/v2/schedules/s/resume", nil, "").OK()

	list := r.Get("/v2/schedules").List()
	next := time.UnixMilli(int64(list[0]["nextScheduleTime"].(float64))).UTC()
	assert.Equal(t, "02-29 00:00", next.Format("01-02 15:04"))
	assert.Equal(t, []rig.Object{{
		"scheduleId": "s", "cron": "CRON_TZ=Asia/Tokyo 0 9 29 2 *", "destination": receiver.URL, "method": "POST",
		"retries": 3.0, "isPaused": false, "timeout": 5.0, "callerIP": "127.0.0.1", "callerIp": "127.0.0.1",
		"createdAt": created, "nextScheduleTime": list[0]["nextScheduleTime"],
	}}, list)

	r.Delete("/v2/schedules/s").OK()
	r.Delete("/v2/schedules/s").OK()
	r.Get("/v2/schedules/s").Refused(404, "schedule s not found")
	r.Post("/v2/schedules/s/resume", nil, "").Refused(404, "schedule s not found")
}

func TestBadSchedulesAreRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	path := "/v2/schedules/" + receiver.URL

	for _, cron := range []string{"", "CRON_TZ=UTC", "0 0 30 2 *", "CRON_TZ=Mars/Olympus * * * * *"} {
		r.Post(path, rig.Header{"Upstash-Cron": cron}, "").Refused(400, "Upstash-Cron")
	}
	r.Post(path, rig.Header{"Upstash-Cron": "@daily", "Upstash-Schedule-Id": "a/b"}, "").Refused(400, "Upstash-Schedule-Id")
	r.Post(path, rig.Header{"Upstash-Cron": "@daily", "Upstash-Not-Before": "1"}, "").Refused(400, "Upstash-Not-Before")

	r.Post(path, rig.Header{"Upstash-Cron": "@daily", "Upstash-Content-Based-Deduplication": "true"}, "").Refused(400, "Deduplication")

	assert.Empty(t, r.Get("/v2/schedules").List())
}

func TestAScheduleCanBeStoredPaused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	r.Post("/v2/schedules/"+receiver.URL, rig.Header{"Upstash-Cron": "* * * * * *", "Upstash-Schedule-Id": "s", "Duepost-Paused": "true"}, "").OK()

	schedule := r.Get("/v2/schedules/s").Object()
	assert.Equal(t, true, schedule["isPaused"])
	assert.NotContains(t, schedule, "nextScheduleTime")
	r.Post("/v2/schedules/s/resume", nil, "").OK()
	receiver.Next()
}
