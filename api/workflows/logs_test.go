package workflows_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestTrimBodyIsAByteCount(t *testing.T) {
	s, result := newSDK(t), "Zoë"+strings.Repeat("x", 2000)
	s.start("run")
	s.finish("run", result).OK()

	for value, shown := range map[string]any{"2": "Zo", "3": "Zo", "4": "Zoë", "-1": nil, "0": result, "9999": result, "true": result[:1024], "false": result} {
		assert.Equal(t, shown, s.runs("trimBody=" + value)[0]["workflowRunResponse"], value)
	}
	for _, value := range []string{"-2", "some"} {
		assert.Contains(t, string(s.Get("/v2/workflows/logs?trimBody="+value).Body), "is not a number of bytes")
	}
}

func TestLogsShowAChildsPayloadUnlessItIsRedacted(t *testing.T) {
	s := newSDK(t)
	s.start("run")
	s.invoke("run", 1, "open", "in the open").OK()
	s.invoke("run", 2, "hidden", "a secret", rig.Header{"Upstash-Redact-Fields": "body"}).OK()

	log := toJSON(s.runs("workflowRunId=run"))

	assert.Contains(t, log, `"invokedWorkflowRunBody":"in the open"`)
	assert.Contains(t, log, `"invokedWorkflowRunBody":"REDACTED:`)
	assert.NotContains(t, log, "a secret")
}

func TestAFailureFunctionsErrorsAreShown(t *testing.T) {
	s := newSDK(t)
	onFailure := rig.NewReceiver(t, rig.Answer(http.StatusServiceUnavailable, nil, "mail is down"))
	s.fail("run", rig.Header{"Upstash-Failure-Callback": onFailure.URL})
	rig.Await(t, "the callback to fail", func() bool { return s.awaitFailure("run")["failureFunctionState"] == "CALLBACK_FAIL" })

	errors := s.runs("workflowRunId=run")[0]["failureFunction"].(map[string]any)["errors"]

	require.Len(t, errors, 1)
	assert.Subset(t, errors.([]any)[0], map[string]any{"status": 503.0, "body": "mail is down"})
	assert.NotContains(t, toJSON(s.runs("workflowRunId=run&trimBody=-1")), "mail is down")
}
