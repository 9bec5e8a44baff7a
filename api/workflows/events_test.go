package workflows_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/workflow"
)

// twoApps returns an SDK for each of a node's apps, and their names.
func twoApps(t *testing.T) (one, other *sdk, name, otherName string) {
	name, otherName = testkit.App(t), testkit.App(t)
	secret := auth.GenerateSecret(otherName)
	one = newSDK(t, rig.Settings{"HTTP_TOKENS": name + ":" + auth.GenerateSecret(name) + "," + otherName + ":" + secret})
	return one, one.as(secret), name, otherName
}

// eventIn returns the data that a history's wait step received.
func eventIn(t *testing.T, entry string) string {
	var step struct{ Out []byte }
	require.NoError(t, json.Unmarshal([]byte(entry), &step))
	return string(step.Out)
}

func TestOnlyAnEventForOneRunIsKept(t *testing.T) {
	s := newSDK(t)
	s.start("run")

	assert.Empty(t, s.Post("/v2/notify/event", nil, "lost").List())
	assert.Empty(t, s.Post("/v2/notify/run/event", nil, "kept").List())
	s.wait("run", 1, "event", "1h").OK()
	s.wait("run", 2, "event", "1h").OK()
	woken := s.Post("/v2/notify/event", nil, "awaited").List()

	assert.Equal(t, []any{"run"}, rig.Column(woken, "workflowRunId"))
	history := s.history("run")
	assert.Equal(t, []string{"kept", "awaited"}, []string{eventIn(t, history[1]), eventIn(t, history[2])})
	s.finish("run", "").OK()
	s.Post("/v2/notify/run/event", nil, "").Refused(404, "has ended")
}

func TestAWebhookTakesOnlyWhatALiveRunHasMade(t *testing.T) {
	s, _, app, otherApp := twoApps(t)
	s.start("run")
	s.start("other")
	s.wait("run", 1, "awaited", "1h").OK()
	hook, anyone := s.createWebhook(app, "run", 2, "hook"), s.As("")

	for _, path := range []string{app + "/run/awaited", app + "/other/hook", app + "/hook", otherApp + "/run/hook", "unknown/run/hook"} {
		anyone.Post("/v2/workflows/hooks/"+path, nil, "").Refused(404, "no such webhook")
	}
	anyone.Do("PUT", hook+"?a=1", rig.Header{"X-A": "b"}, "hit").OK()
	s.wait("run", 3, "hook", "1h").OK()

	request := eventIn(t, s.history("run")[2])
	for _, part := range []string{`"PUT"`, `"X-A":["b"]`, hook + "?a=1", base64.StdEncoding.EncodeToString([]byte("hit"))} {
		assert.Contains(t, request, part)
	}
	s.finish("run", "").OK()
	s.start("run")
	anyone.Post(hook, nil, "").Refused(404, "no such webhook")
}

func TestAWebhooksBodyAndTheKeptEventsHaveLimits(t *testing.T) {
	s, _, app, _ := twoApps(t)
	s.start("run")
	hook := s.createWebhook(app, "run", 1, "hook")

	s.Post(hook, rig.AskFirst, strings.Repeat("x", workflow.MaxWebhookBody+1)).Refused(413, "limit")
	for range workflow.MaxKeptEvents {
		s.Post(hook, nil, "").OK()
	}

	s.Post(hook, nil, "").Refused(429, "100 events")
	s.Post("/v2/notify/run/event", nil, "").Refused(412, "100 events")
	s.wait("run", 2, "hook", "1h").OK()
	s.Post(hook, nil, "").OK()
}
