package qstash_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestABulkCancelTakesAtMostItsCount(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	item := fmt.Sprintf(`{"destination": %q, "headers": {"Upstash-Delay": "1h"}}`, receiver.URL)
	ids := rig.Column(r.Post("/v2/batch", nil, "["+strings.Repeat(item+",", 599)+item+"]").List(), "messageId")
	cancelled := func(query string, args ...any) any {
		return r.Delete("/v2/messages?" + fmt.Sprintf(query, args...)).Object()["cancelled"]
	}

	assert.EqualValues(t, 2, cancelled("count=2&messageIds=gone,%s,%s,%s", ids[:3]...))
	r.Get(fmt.Sprint("/v2/messages/", ids[2])).OK()
	assert.EqualValues(t, 2, cancelled("count=2"))
	assert.EqualValues(t, 401, cancelled("count=401"))
	assert.EqualValues(t, 195, cancelled("count=100"), "the JavaScript SDK's way to say all")
}
