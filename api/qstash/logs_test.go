package qstash_test

import (
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestLogsHoldEveryTransition(t *testing.T) {
	t.Parallel()
	r, good, bad := rig.New(t), rig.NewReceiver(t), rig.NewReceiver(t, rig.Status(500))
	cancelled := r.Publish(good.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Delete("/v2/messages/" + cancelled).OK()
	delivered := r.Publish(good.URL, nil, "")
	failed := r.Publish(bad.URL, rig.Header{"Upstash-Retries": "0"}, "")
	retried := r.Publish(bad.URL, rig.Header{"Upstash-Retries": "1", "Upstash-Retry-Delay": "0"}, "")

	for id, states := range map[string][]any{
		cancelled: {"CREATED", "CANCEL_REQUESTED", "CANCELED"},
		delivered: {"CREATED", "ACTIVE", "DELIVERED"},
		failed:    {"CREATED", "ACTIVE", "ERROR", "FAILED"},
		retried:   {"CREATED", "ACTIVE", "ERROR", "RETRY", "ACTIVE", "ERROR", "FAILED"},
	} {
		assert.Equal(t, states, rig.Column(awaitLogs(t, r, "messageId="+id, len(states)), "state"))
	}
	for state, count := range map[string]int{
		"CREATED": 4, "ACTIVE": 4, "ERROR": 3, "RETRY": 1, "IN_PROGRESS": 8, "delivered": 1, "FAILED": 2,
		"CANCEL_REQUESTED": 1, "CANCELED": 1, "CANCELLED": 1, "FAILED,DELIVERED": 3, "ERROR&messageId=" + retried: 2,
	} {
		assert.Len(t, r.Get("/v2/logs?state="+state).Items("logs"), count, state)
	}
	assert.Contains(t, awaitLogs(t, r, "state=RETRY", 1)[0], "nextDeliveryTime")
}

func TestLogsComeInPagesInEitherOrder(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	ids := []string{r.Publish(receiver.URL, nil, ""), r.Publish(receiver.URL, nil, ""), r.Publish(receiver.URL, nil, "")}
	awaitLogs(t, r, "", 9)
	byTime := func(a, b rig.Object) int { return int(a["time"].(float64) - b["time"].(float64)) }
	walk := func(query string) (all []rig.Object) {
		for cursor, more := "", true; more; {
			reply := r.Get("/v2/logs?count=2&" + query + "&cursor=" + url.QueryEscape(cursor))
			require.LessOrEqual(t, len(reply.Items("logs")), 2)
			all = append(all, reply.Items("logs")...)
			require.LessOrEqual(t, len(all), 9)
			cursor, more = reply.Object()["cursor"].(string)
		}
		return all
	}

	for query, count := range map[string]int{"": 9, "state=ACTIVE": 3, "messageId=" + ids[0]: 3, "messageIds=" + ids[2] + "," + ids[1]: 6} {
		want := awaitLogs(t, r, query, count)
		assert.Len(t, want, count, query)
		assert.True(t, slices.IsSortedFunc(want, byTime), query)
		assert.Equal(t, want, walk(query+"&order=earliestFirst"), query)
		slices.Reverse(want)
		assert.Equal(t, want, walk(query), query)
		assert.Equal(t, want, walk(query+"&order=latestFirst"), query)
	}
	r.Get("/v2/logs?cursor=nonsense").Refused(400, "cursor")
}
