package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestCLILogs(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	receiver := rig.NewReceiver(t, rig.Status(http.StatusTeapot))
	id := c.run("publish", receiver.URL, "--retries", "0")
	c.awaitDeadLetters(1)

	assert.Equal(t, []any{"CREATED", "ACTIVE", "ERROR", "FAILED"}, rig.Column(c.objects("logs", "--since", "1h"), "state"))
	assert.Equal(t, []any{"ERROR", "FAILED"}, rig.Column(c.objects("logs", "-n", "2"), "state"))
	assert.Regexp(t, `^\S+  ERROR +`+id+`  `+receiver.URL+`  418`, c.run("logs", "--state", "error"))
	assert.Empty(t, c.run("logs", "--until", "2020-01-31"))
	c.refused("--since", "logs", "--since", "lately")
	c.refused("--limit", "logs", "--limit", "-1")
	c.refused("neither IN_PROGRESS", "logs", "--follow", "--state", "lost")
}

// A batch's entries share a millisecond, which is where a follower could repeat or skip some.
func TestCLIFollowPrintsEachEntryOnce(t *testing.T) {
	t.Parallel()
	c, server := newCLI(t)
	const destination = "http://127.0.0.1:1/"
	followed := rig.Header{"Upstash-Delay": "1d", "Upstash-Label": "followed"}
	c.publishMany(10, destination, followed)

	follower := c.start("logs", "--follow", "--json", "--label", "followed", "--limit", "3")
	awaitEntries := func(count int) {
		rig.Await(t, "entries", func() bool { return strings.Count(follower.Stdout(), "\n") >= count })
	}
	awaitEntries(3)
	c.publishMany(20, destination, followed)
	awaitEntries(23)

	server.Stop()
	rig.Await(t, "a remark", func() bool { return strings.Contains(follower.Log(), "Still trying") })
	server.Restart()
	c.publishMany(5, destination, rig.Header{"Upstash-Delay": "1d"})
	c.publishMany(1, destination, followed)
	awaitEntries(24)

	assert.Zero(t, follower.Stop())
	assert.Equal(t, c.objects("logs", "--label", "followed")[7:], jsonLines(t, follower.Stdout()))
}
