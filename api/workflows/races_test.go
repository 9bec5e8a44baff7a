package workflows_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAStepOfAnEndedRunCannotJoinTheNextRunWithItsID(t *testing.T) {
	s := newSDK(t)
	oldStepEnds := make(chan struct{})
	old := rig.NewReceiver(t, rig.Hold(oldStepEnds))
	s.trigger(old.URL, "order", "old").OK()
	old.Next()
	s.Delete("/v2/workflows/runs/order").OK()
	s.start("order")

	s.submit("order", step(1, "Run", "old")).Refused(http.StatusBadRequest, "ended")
	s.finish("order", "old").OK()
	assert.Empty(t, s.workflow.All(), "the new run waits")

	close(oldStepEnds)
	s.workflow.Next()
	s.submit("order", step(1, "Run", "new")).OK()
	assert.Contains(t, s.history("order")[1], "new")
}

func TestADeliveryThatCanRunNothingCannotFailItsRun(t *testing.T) {
	s := newSDK(t)
	endpoint := rig.NewReceiver(t, rig.Hold(nil), rig.Hold(nil), rig.Hold(nil), rig.Status(http.StatusBadGateway))
	s.trigger(endpoint.URL, "run", "", noRetries).OK()
	endpoint.Next()
	for target := 1; target <= 2; target++ {
		s.submit("run", rig.Object{"stepId": 0, "targetStep": target, "stepName": "branch", "stepType": "Run", "concurrent": 2}).OK()
	}
	endpoint.Await(3)

	first := s.submit("run", rig.Object{"stepId": 1, "stepName": "branch", "stepType": "Run", "concurrent": 2}).Object()["messageId"].(string)

	rig.Await(t, "its delivery to end", func() bool { return len(s.Get("/v2/logs?state=DELIVERED,FAILED&messageId="+first).Items("logs")) > 0 })
	assert.Equal(t, "RUN_STARTED", s.state("run"))
}

func TestKeptEventsLeaveARunRoomForItsSteps(t *testing.T) {
	s := newSDK(t)
	s.start("run")
	event := strings.Repeat("x", 7<<20)

	s.Post("/v2/notify/run/event", nil, event).OK()
	s.Post("/v2/notify/run/event", nil, event).OK()
	s.Post("/v2/notify/run/event", nil, event).Refused(http.StatusPreconditionFailed, "under half")

	s.submit("run", step(1, "Run", event)).OK()
}

func TestAnEventWhoseIDStartsWithARunsIDReachesItsWaiter(t *testing.T) {
	s := newSDK(t)
	s.start("order")
	s.wait("order", 1, "order/shipped", "1h").OK()

	assert.Len(t, s.Post("/v2/notify/order/shipped", nil, "").List(), 1)
}
