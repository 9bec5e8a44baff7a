package qstash_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// awaitSettled waits until a message is delivered and, if there is a database, has left the store for it.
func awaitSettled(t *testing.T, r *rig.Rig, id string) {
	rig.Await(t, "the message to settle", func() bool {
		held, err := queue.GetHeld(t.Context(), r.App, id)
		require.NoError(t, err)
		return len(r.Get("/v2/logs?state=DELIVERED&messageId="+id).Items("logs")) == 1 && (r.App.Database() == nil || len(held) == 0)
	})
}

func TestLogsKeepOnlyTheStatusOfARedactedMessagesSuccess(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	echo := rig.NewReceiver(t, rig.Answer(http.StatusCreated, rig.Header{"X-Echo": "hidden"}, "hidden"))
	awaitSettled(t, r, r.Publish(echo.URL, rig.Header{"Upstash-Redact-Fields": "body"}, "hidden"))

	entry := r.Get("/v2/logs?state=DELIVERED").Items("logs")[0]
	assert.EqualValues(t, http.StatusCreated, entry["responseStatus"])
	assert.Empty(t, entry["responseBody"])
	assert.Empty(t, entry["responseHeader"])
}

func TestLogsKeepTheStartOfASuccessfulResponse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	answer := "thanks " + strings.Repeat("x", 10_000)
	id := r.Publish(rig.NewReceiver(t, rig.Answer(http.StatusCreated, rig.Header{"X-Order": "7"}, answer)).URL, nil, "hello")
	awaitSettled(t, r, id)

	entry := r.Get("/v2/logs?state=DELIVERED").Items("logs")[0]
	body, err := base64.StdEncoding.DecodeString(entry["responseBody"].(string))
	require.NoError(t, err)
	assert.InDelta(t, 4000, len(body), 96)
	assert.True(t, strings.HasPrefix(answer, string(body)))
	assert.Equal(t, []any{"7"}, entry["responseHeader"].(map[string]any)["X-Order"])
	assert.NotContains(t, entry, "error")
}

func TestLogsAreFoundByBodyTextThatIsNotHidden(t *testing.T) {
	t.Parallel()
	r, to := rig.New(t), rig.NewReceiver(t).URL
	const sought = `{"name":"Ann","order":7}`
	small, large := r.Publish(to, nil, sought), r.Publish(to, nil, sought+strings.Repeat("\n", 10_000))
	waiting := r.Publish(to, rig.Header{"Upstash-Delay": "1h"}, sought)
	redacted := r.Publish(to, rig.Header{"Upstash-Redact-Fields": "body"}, sought)
	masked := r.Publish(to, nil, "https://duepost.test/v2/workflows/hooks/app/run/hush")
	for _, id := range []string{small, large, redacted, masked} {
		awaitSettled(t, r, id)
	}

	find := func(text string) []any {
		return rig.Column(r.Get("/v2/logs?state=CREATED&bodyText="+url.QueryEscape(text)).Items("logs"), "messageId")
	}
	assert.Equal(t, []any{waiting, large, small}, find(` "ann", "order": 7 `))
	assert.Equal(t, []any{masked}, find("hooks/app/run/REDACTED"))
	assert.Empty(t, find("hush"))
	for query, cause := range map[string]string{"+": "no value", "a&bodyText=b": "one text", strings.Repeat("a", 4097): "4096 bytes"} {
		r.Get("/v2/logs?bodyText="+query).Refused(http.StatusBadRequest, cause)
	}
}
