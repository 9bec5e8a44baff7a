package alerts_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnAlertKeepsItsURLSecret(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	shown := w.Get("/v1/alerts/ops").Object()
	assert.Subset(t, shown, rig.Object{"to": w.ops.URL + "/REDACTED", "format": "json"})
	assert.Equal(t, []rig.Object{shown}, w.Get("/v1/alerts").Items("alerts"))

	w.put("ops", rig.Object{"to": shown["to"], "format": "Slack"}).OK()
	saved := w.put("ops", rig.Object{"events": []string{" Run-Failed", "dead-letters", "run-failed"}}).Object()
	assert.Subset(t, saved, rig.Object{"format": "slack", "events": []any{"dead-letters", "run-failed"}, "createdAt": shown["createdAt"]})

	var exported []*alerts.Alert
	require.NoError(t, alerts.Export(t.Context(), w.App, func(a *alerts.Alert) error { exported = append(exported, a); return nil }))
	assert.Equal(t, w.ops.URL+"/hunter2", exported[0].To)
	w.Delete("/v1/alerts/ops").OK()
	w.Get("/v1/alerts/ops").Refused(404, "alert ops not found")
	require.NoError(t, alerts.Import(t.Context(), w.App, exported[0]))
	assert.Equal(t, saved, w.Get("/v1/alerts/ops").Object())
}

func TestABadAlertIsRefused(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	for cause, settings := range map[string]rig.Object{
		"give a URL":   {},
		"2048 bytes":   {"to": w.ops.URL + "/" + strings.Repeat("x", 2048)},
		"SMTP_URL":     {"to": "mailto:ops@example.com"},
		"dead-letters": {"to": w.ops.URL, "events": []string{"dlq"}},
		"discord":      {"to": w.ops.URL, "format": "irc"},
		"hidden":       {"to": w.ops.URL + "/REDACTED"},
		"own token":    {"to": w.ops.URL + "/" + w.Token},
	} {
		w.put("new", settings).Refused(400, cause)
	}
	for i := range alerts.MaxAlerts - 1 {
		w.put(fmt.Sprint("a", i), rig.Object{"to": w.ops.URL}).OK()
	}
	w.put("new", rig.Object{"to": w.ops.URL}).Refused(412, "20 alerts")
}

func TestATestNoticeSaysHowItWent(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	assert.Equal(t, rig.Object{"delivered": true, "status": 200.0}, w.Post("/v1/alerts/ops/test", nil, "").Object())
	assert.Equal(t, true, w.expect("test", "firing", "ops")["test"])
	assert.NotEmpty(t, w.ops.All()[0].Header.Get("Upstash-Signature"))

	w.put("broken", rig.Object{"to": w.service.URL}).OK()
	for range alerts.MaxTestsPerMinute - 1 {
		result := w.Post("/v1/alerts/broken/test", nil, "").Object()
		assert.Subset(t, result, rig.Object{"delivered": false, "status": 500.0})
		assert.Contains(t, result["error"], "500")
	}
	w.Post("/v1/alerts/ops/test", nil, "").Refused(http.StatusTooManyRequests, "10 test notices")
	w.Post("/v1/alerts/none/test", nil, "").Refused(404, "alert none not found")
}
