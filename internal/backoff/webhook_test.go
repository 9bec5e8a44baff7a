package backoff

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAWebhooksRetriesAreSpreadOverMoreThanADay(t *testing.T) {
	t.Parallel()
	totals := map[time.Duration]bool{}
	for range 1000 {
		var total time.Duration
		for retried := range WebhookRetries {
			total += WebhookWait(retried, false, nil, time.Now())
		}
		assert.Greater(t, total, 24*time.Hour)
		totals[total.Round(time.Minute)] = true
	}
	assert.Greater(t, len(totals), 100)
}

func TestATimeoutOrARetryAfterOnlyLengthensAWebhooksWait(t *testing.T) {
	t.Parallel()
	assert.Equal(t, time.Minute, WebhookWait(0, true, nil, time.Now()))
	for asked, seconds := range map[string][2]float64{"0": {4, 6}, "soon": {4, 6}, "7": {7, 7}, "3600": {8, 12}, "1e300": {8, 12}} {
		wait := WebhookWait(0, false, http.Header{"Retry-After": {asked}}, time.Now()).Seconds()
		assert.True(t, seconds[0] <= wait && wait <= seconds[1], "%s gave %v", asked, wait)
	}
}
