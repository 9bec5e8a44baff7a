package native_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAPreviewListsTheNextRuns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	march := func(day, hour int) any {
		return float64(time.Date(2030, time.March, day, hour, 0, 0, 0, time.UTC).UnixMilli())
	}
	path := "/v1/cron/preview?cron=" + url.QueryEscape("CRON_TZ=America/New_York 0 9 * * *")

	acrossClockChange := r.Get(fmt.Sprintf("%s&count=2&after=%.0f", path, march(8, 14))).Object()

	assert.Equal(t, rig.Object{"runs": []any{march(9, 14), march(10, 13)}}, acrossClockChange)
	assert.Len(t, r.Get(path).Object()["runs"], 5)
	for query, cause := range map[string]string{"": "cron", "cron=often": "cron", "cron=@daily&count=101": "count", "cron=@daily&after=-1": "after"} {
		r.Get("/v1/cron/preview?"+query).Refused(400, cause)
	}
}

func TestTicksAreSkippedWhileThePreviousRunIsUnfinished(t *testing.T) {
	t.Parallel()
	r, release := rig.New(t), make(chan struct{})
	slow, clock := rig.NewReceiver(t, rig.Hold(release)), rig.NewReceiver(t, rig.Hold(release))
	r.Post("/v2/schedules/"+slow.URL, rig.Header{"Upstash-Cron": "* * * * * *", "Duepost-Skip-If-Running": "true"}, "").OK()
	slow.Next()
	assert.Equal(t, true, r.Get("/v2/schedules").List()[0]["skipIfRunning"])

	r.Post("/v2/schedules/"+clock.URL, rig.Header{"Upstash-Cron": "* * * * * *"}, "").OK()
	clock.Await(2)

	assert.Len(t, slow.All(), 1)
	close(release)
	slow.Await(2)
}
