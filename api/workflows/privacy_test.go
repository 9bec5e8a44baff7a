package workflows_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAppsCannotReachEachOthersRuns(t *testing.T) {
	s, other, _, _ := twoApps(t)
	s.start("run")
	s.wait("run", 1, "event", "1h").OK()
	letter := s.fail("failed")

	other.submit("run", step(2, "Run", "")).Refused(400, "never began")
	other.Get("/v2/workflows/runs/run").Refused(404, "never began")
	other.Delete("/v2/workflows/runs/run").Refused(404, "not found")
	other.Post("/v2/workflows/dlq/resume/"+letter, nil, "").Refused(404, "not found")
	assert.Empty(t, other.runs(""))
	assert.Empty(t, other.Get("/v2/workflows/dlq").Items("messages"))
	assert.Empty(t, other.Get("/v2/waiters/event").List())
	assert.Empty(t, other.Post("/v2/notify/event", nil, "").List())
	assert.NotContains(t, other.trigger(s.workflow.URL, "run", "").Object(), "deduplicated")
	assert.EqualValues(t, 1, other.Delete("/v2/workflows/runs").Object()["cancelled"])

	assert.Len(t, s.Get("/v2/waiters/event").List(), 1)
}

// unwrapped adds to text whatever it holds in base64, however deeply.
func unwrapped(text string) string {
	for _, word := range regexp.MustCompile(`[\w+/]{8,}=*`).FindAllString(text, -1) {
		if decoded, err := base64.StdEncoding.DecodeString(word); err == nil {
			text += "\n" + unwrapped(string(decoded))
		}
	}
	return text
}

func TestAReadTokenSeesNothingThatARunRedacts(t *testing.T) {
	app := testkit.App(t)
	readToken := auth.GenerateSecret(app)
	s := newSDK(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s:read", app, auth.GenerateSecret(app), readToken)})
	thirdParty, onFailure := rig.NewReceiver(t, rig.Hold(nil)), rig.NewReceiver(t, rig.Hold(nil))
	key := rig.Header{"Upstash-Forward-X-Key": "secret header"}
	hidden := merged(rig.Header{
		"Upstash-Redact-Fields": "body, header[X-Key]", "Upstash-Failure-Callback": onFailure.URL, "Upstash-Failure-Callback-Forward-X-Key": "secret header",
	}, key)

	s.trigger(s.workflow.URL, "run", "secret payload", hidden).OK()
	s.submit("run", step(1, "Run", "secret result")).OK()
	s.call("run", 2, thirdParty.URL, "secret request", key).OK()
	s.wait("run", 3, "event", "1h").OK()
	s.Post("/v2/notify/event", nil, "secret event").OK()
	s.invoke("run", 4, "child", "secret input", key).OK()
	s.finish("child", "secret output").OK()
	s.wait("run", 5, "event", "1h").OK()
	s.trigger(rig.NewReceiver(t, rig.Status(500)).URL, "failed", "secret payload", hidden, noRetries).OK()
	letter, callback := s.awaitFailure("failed")["dlqId"].(string), onFailure.Next()

	assert.Contains(t, unwrapped(string(callback.Body)), "secret payload")
	call := thirdParty.Next()
	assert.Equal(t, "secret request", string(call.Body))
	reader := s.As(readToken)
	reader.Get("/v2/workflows/runs/run").Refused(403, "publish")
	assert.NotContains(t, string(reader.Get("/v2/waiters/event").OK().Body), "secret")
	for _, path := range []string{
		"workflows/logs", "workflows/dlq", "workflows/dlq/" + letter, "dlq?source=workflow", "dlq/" + letter, "logs",
		"messages/" + call.Header.Get("Upstash-Message-Id"), "messages/" + callback.Header.Get("Upstash-Message-Id"),
	} {
		shown := unwrapped(string(reader.Get("/v2/" + path).OK().Body))
		assert.Contains(t, shown, "REDACTED:", path)
		assert.Empty(t, regexp.MustCompile(`secret \w+`).FindAllString(shown, -1), path)
	}
}

func TestAReadTokenSeesNoCredentialThatARunSends(t *testing.T) {
	app := testkit.App(t)
	readToken := auth.GenerateSecret(app)
	s := newSDK(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s:read", app, auth.GenerateSecret(app), readToken)})
	key := rig.Header{"Upstash-Forward-Authorization": "Bearer hush-hush"}

	s.start("run", key)
	s.call("run", 1, rig.NewReceiver(t, rig.Hold(nil)).URL, "", key).OK()
	s.start("parent")
	s.invoke("parent", 1, "child", "", key).OK()
	s.trigger(rig.NewReceiver(t, rig.Answer(500, nil, "sent hush-hush")).URL, "failed", "", key, noRetries).OK()
	s.awaitFailure("failed")

	for _, path := range []string{"workflows/logs", "workflows/dlq", "logs"} {
		assert.Contains(t, unwrapped(string(s.Get("/v2/"+path).OK().Body)), "hush", path)
		assert.NotContains(t, unwrapped(string(s.As(readToken).Get("/v2/"+path).OK().Body)), "hush", path)
	}
}
