package qstash_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestSchedulesAreFilteredAndPaged(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL)
	put := func(id, destination string, header rig.Header) {
		header["Upstash-Cron"], header["Upstash-Schedule-Id"] = "@yearly", id
		r.Post("/v2/schedules/"+destination, header, "").OK()
	}
	put("a", receiver.URL+"/a", rig.Header{"Upstash-Label": "x"})
	put("b", "g", rig.Header{"Upstash-Queue-Name": "q"})
	put("c", receiver.URL+"/c", rig.Header{"Upstash-Label": "x", "Duepost-Paused": "true"})
	put("d", receiver.URL+"/d", rig.Header{"Upstash-Label": "y"})

	for query, want := range map[string]string{
		"": "[a b c d]", "label=x": "[a c]", "label=x,y&state=Active": "[a d]", "state=paused": "[c]", "label=z": "[]",
		"topicName=g": "[b]", "queueName=q": "[b]", "url=" + receiver.URL + "/d": "[d]", "path=/a": "[a]",
		"scheduleId=a,b&label=x": "[a]", "scheduleId=": "[]", "toDate=1": "[]", "fromDate=1": "[a b c d]",
	} {
		assert.Equal(t, want, fmt.Sprint(rig.Column(r.Get("/v2/schedules?"+query).List(), "scheduleId")), query)
	}
	for query, cause := range map[string]string{"label=": "label", "state=on": "state", "count=0": "count", "order=latestFirst": "order"} {
		r.Get("/v2/schedules?"+query).Refused(400, cause)
	}

	first := r.Get("/v2/schedules?label=x,y&count=2")
	assert.Equal(t, []any{"a", "c"}, rig.Column(first.Items("schedules"), "scheduleId"))
	last := r.Get(fmt.Sprint("/v2/schedules?label=x,y&count=1&cursor=", first.Object()["cursor"]))
	assert.Equal(t, []any{"d"}, rig.Column(last.Items("schedules"), "scheduleId"))
	assert.NotContains(t, last.Object(), "cursor")
	assert.Len(t, r.Get("/v2/schedules?cursor=").Items("schedules"), 4)
}

func TestAScheduleThatIsCreatedAgainStaysPaused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	put := func(header rig.Header, body string) rig.Object {
		header["Upstash-Cron"], header["Upstash-Schedule-Id"] = "@yearly", "s"
		r.Post("/v2/schedules/"+receiver.URL, header, body).OK()
		return r.Get("/v2/schedules/s").Object()
	}
	put(rig.Header{}, "first")
	assertFields(t, rig.Object{"isPaused": false}, put(rig.Header{}, "second"))
	r.Post("/v2/schedules/s/pause", nil, "").OK()

	assertFields(t, rig.Object{"isPaused": true, "body": "third", "nextScheduleTime": nil}, put(rig.Header{}, "third"))

	resumed := put(rig.Header{"Duepost-Paused": "false"}, "fourth")
	assert.Equal(t, false, resumed["isPaused"])
	assert.Contains(t, resumed, "nextScheduleTime")
}
