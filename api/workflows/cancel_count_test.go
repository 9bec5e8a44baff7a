package workflows_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestABulkCancelTakesAtMostItsCount(t *testing.T) {
	s := newSDK(t)
	for i := range 105 {
		s.start(fmt.Sprint("run", i), rig.Header{"Upstash-Delay": "1h"})
	}
	cancelled := func(query string) any { return s.Delete("/v2/workflows/runs?" + query).Object()["cancelled"] }

	assert.EqualValues(t, 1, cancelled("count=1&workflowRunIds=run1,run2"))
	assert.EqualValues(t, 2, cancelled("count=2"))
	assert.EqualValues(t, 102, cancelled("count=100"), "the JavaScript SDK's way to say all")
}
