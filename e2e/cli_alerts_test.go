package e2e_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAlertCommands(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	chat := rig.NewReceiver(t, rig.Status(200), rig.Status(404))

	c.refused("give --to", "alert", "set", "ops")
	c.refused("dead-letters", "alert", "set", "ops", "--to", chat.URL, "--events", "fire")
	c.with(duepost.Env{"CHAT": chat.URL + "/hunter2"}).run("alert", "set", "ops", "--to", "env:CHAT", "--events", "run-failed, Dead-Letters")
	assert.NotContains(t, c.run("alert", "set", "ops", "--format", "slack"), "hunter2")
	assert.Regexp(t, `^NAME +FORMAT +TO +EVENTS\nops +slack +http://\S+/REDACTED +dead-letters,run-failed$`, c.run("alert", "list"))
	assert.Regexp(t, `slack to .* all\.$`, c.run("alert", "set", "ops", "--events", "All"))

	assert.Contains(t, c.run("alert", "test", "ops"), "Delivered")
	assert.Contains(t, string(chat.Next().Body), "Test")
	c.refused("404", "alert", "test", "ops")

	c.run("alert", "delete", "ops")
	c.refused("not found", "alert", "delete", "ops")
	assert.Empty(t, c.objects("alert", "list"))
}

func TestAFailedScheduleIsListedAndFires(t *testing.T) {
	t.Parallel()
	c, server := newCLI(t)
	assert.Empty(t, c.objects("alert", "firing"))

	for id, status := range map[string]int{"broken": 500, "sound": 200} {
		call[any](t, server, http.MethodPost, "/v2/schedules/"+rig.NewReceiver(t, rig.Status(status)).URL, "",
			"Upstash-Cron", leapDay, "Upstash-Schedule-Id", id, "Upstash-Retries", "0")
		c.run("schedule", "run", id)
	}
	waitFor(t, "trouble", func() bool {
		return len(call[struct{ Troubles []any }](t, server, http.MethodGet, "/v1/troubles", "").Troubles) > 0
	})

	assert.Regexp(t, `^EVENT +SINCE +COUNT +SUMMARY\nschedule-failed +2\S+ +1 +.*broken`, c.run("alert", "firing"))
	bothResults := regexp.MustCompile(`\nbroken .* FAIL .*\nsound .* SUCCESS `)
	waitFor(t, "both results", func() bool { return bothResults.MatchString(c.run("schedule", "list")) })
	assert.Equal(t, "broken", c.run("schedule", "list", "--failed", "--ids"))
}
