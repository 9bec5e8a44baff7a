package workflows_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestARunIDIsTheSameTextByHeaderOrJSON(t *testing.T) {
	s := newSDK(t)
	s.start("caf\xe9", rig.Header{"Upstash-Label": "caf\xe9"})

	first := s.workflow.Next().Header
	assert.Equal(t, "caf\xe9", first.Get(runIDHeader), "an SDK reads headers as Latin-1")
	assert.Equal(t, "caf\xe9", first.Get("Upstash-Label"))

	item := rig.Object{"destination": s.workflow.URL, "headers": rig.Header{runIDHeader: "café"}, "body": toJSON(step(1, "Run", "1"))}
	s.Post("/v2/batch", nil, toJSON([]rig.Object{item})).OK()
	s.wait("caf\xe9", 2, "event", "1h").OK()
	s.finish("caf%C3%A9", "").OK()
}

func TestASleepJustGoneByIsNoSleep(t *testing.T) {
	s := newSDK(t)
	s.start("wfr_1")
	s.workflow.Next()

	s.submit("wfr_1", step(1, "SleepFor", ""), rig.Header{"Upstash-Delay": "-3h"}).OK()

	assert.Contains(t, string(s.workflow.Next().Body), "messageId")
}
