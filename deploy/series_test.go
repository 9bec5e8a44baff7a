package deploy_test

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const monitoringPage = "../docs/monitoring.md"

var (
	seriesName   = regexp.MustCompile(`\b(duepost_\w+)`)
	servedFamily = regexp.MustCompile(`(?m)^# TYPE (duepost_\w+ \w+)$`)
	listedFamily = regexp.MustCompile("(?m)^\\| `(duepost_\\w+)` \\| (\\w+) \\|")
	definedAlert = regexp.MustCompile(`alert: (\w+)`)
)

// A query for a series that does not exist is no error to Prometheus: its alert just never fires.
func TestRulesDashboardAndManualMatchWhatIsServed(t *testing.T) {
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	// The series of quotas are served only for an app that has one.
	r.Admin.Do(http.MethodPatch, "/v1/admin/apps/"+r.App.Name(), nil, `{"quotas": {"storeBytes": "64MiB"}}`).OK()
	rig.Await(t, "the quota to apply", func() bool { return r.App.Quotas().StoreBytes > 0 })
	metrics := string(r.Get("/metrics").OK().Body)
	served := captures(seriesName, metrics)

	for _, file := range []string{"alerts.yml", "grafana.json", monitoringPage} {
		named := captures(seriesName, textOf(t, file))
		assert.NotEmpty(t, named, file)
		assert.Subset(t, served, named, file)
	}
	assert.ElementsMatch(t, captures(servedFamily, metrics), captures(listedFamily, textOf(t, monitoringPage)), "the manual's series and their types")
}

func TestEveryAlertIsTestedAndExplained(t *testing.T) {
	alerts := captures(definedAlert, textOf(t, "alerts.yml"))
	require.NotEmpty(t, alerts)

	assert.Subset(t, captures(regexp.MustCompile(`- alertname: (\w+)`), textOf(t, "alerts_test.yml")), alerts, "seen firing")
	assert.Subset(t, captures(regexp.MustCompile(`\{ alertname: (\w+)`), textOf(t, "alerts_test.yml")), alerts, "seen silent")
	assert.ElementsMatch(t, captures(regexp.MustCompile("(?m)^\\| `(Duepost\\w+)`"), textOf(t, monitoringPage)), alerts, "in the manual")
}

func TestDashboardIsJSON(t *testing.T) {
	assert.NoError(t, json.Unmarshal([]byte(textOf(t, "grafana.json")), new(any)))
}

// captures returns the groups of each match, joined by spaces.
func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], " "))
	}
	return found
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
