package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestLogsAndDeadLettersShowWhereARedirectLed(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	receiver := rig.NewReceiver(t, rig.Answer(307, rig.Header{"Location": "/moved"}, ""), rig.Status(500))
	c.run("publish", receiver.URL, "--retries", "0")
	c.awaitDeadLetters(1)

	want := receiver.URL + " -> " + receiver.URL + "/moved"
	assert.Contains(t, c.run("logs"), want)
	assert.Contains(t, c.run("dlq", "list"), want)
}
