package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func (c cli) awaitDeadLetters(count int) (letters []rig.Object) {
	c.t.Helper()
	rig.Await(c.t, "dead letters", func() bool {
		letters = c.objects("dlq", "list", "--limit", "1000")
		return len(letters) == count
	})
	return letters
}

// ask runs a command on a terminal until it asks its question. The function it
// returns answers, and waits for the end.
func (c cli) ask(command, question string) (answer func(string) *duepost.Process) {
	c.t.Helper()
	onTerminal := `script -qec "$COMMAND" /dev/null`
	if runtime.GOOS == "darwin" {
		onTerminal = `script -q /dev/null $COMMAND`
	}
	typed := filepath.Join(c.t.TempDir(), "typed")
	process := c.with(duepost.Env{"COMMAND": command, "TYPED": typed}).shell(`touch "$TYPED"
		{ until [ -s "$TYPED" ] || [ ! -e "$TYPED" ]; do sleep 0.05; done; cat "$TYPED"; } | ` + onTerminal)
	rig.Await(c.t, question, func() bool { return strings.Contains(process.Stdout(), question) })

	return func(text string) *duepost.Process {
		require.NoError(c.t, os.WriteFile(typed, []byte(text+"\n"), 0o600))
		process.Wait()
		return process
	}
}

func TestCLIDeadLetters(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	receiver := rig.NewReceiver(t, rig.Status(http.StatusBadGateway))
	c.publishMany(3, receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Label": "few"})
	c.publishMany(102, receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Label": "pages"})
	c.awaitDeadLetters(105)

	listing := c.start("dlq", "list", "--limit", "1")
	assert.Regexp(t, `^ID +FAILED +MESSAGE +DESTINATION +RESPONSE\n\d+-\d+ +2\S+ +msg_\S+ +`+receiver.URL+` +502.*$`, outputOf(t, listing))
	assert.Contains(t, listing.Log(), "There are more")

	one := c.objects("dlq", "list", "--label", "few")[0]["dlqId"].(string)
	c.refused("in one way", "dlq", "delete", "--yes")
	c.refused("in one way", "dlq", "delete", one, "--all", "--yes")
	c.refused("label: it has no value", "dlq", "delete", "--label", "", "--status", "502", "--yes")
	c.refused(`"1-1" not found`, "dlq", "delete", one, "1-1", "--yes")
	c.refused(`"" not found`, "dlq", "delete", "")
	c.refused("Delete 105 dead letters", "dlq", "delete", "--all")
	c.refused("Retry 3 dead letters", "dlq", "retry", "--label", "few")
	assert.Equal(t, "Deleted 0 dead letters.", c.run("dlq", "delete", "--status", "404"))

	assert.Equal(t, "Deleted 1 dead letter.", c.run("dlq", "delete", one))
	assert.Equal(t, []rig.Object{{"retried": 102.0}}, c.objects("dlq", "retry", "--label", "pages", "--yes"))
	c.awaitDeadLetters(104)
	assert.Len(t, receiver.All(), 105+102)
	assert.Equal(t, "Deleted 104 dead letters.", c.run("dlq", "delete", "--all", "--yes"))
	assert.Empty(t, c.objects("dlq", "list"))
}

func TestCLIActsOnWhatItAskedAbout(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	failure := rig.Status(http.StatusBadGateway)
	receiver := rig.NewReceiver(t, failure, failure, failure, failure, rig.Status(http.StatusOK))
	c.publishMany(3, receiver.URL, rig.Header{"Upstash-Retries": "0"})
	counted := c.awaitDeadLetters(3)

	declined := c.ask("duepost dlq delete --all", "Delete 3 dead letters")("")
	assert.Contains(t, declined.Stdout(), "nothing was changed")

	answer := c.ask("duepost dlq retry --all", "Retry 3 dead letters")
	c.run("dlq", "delete", counted[0]["dlqId"].(string))
	latecomer := c.run("publish", receiver.URL, "--retries", "0")
	c.awaitDeadLetters(3)
	assert.Contains(t, outputOf(t, answer(" Y ")), "Retried 2 dead letters.")
	assert.Equal(t, []any{latecomer}, rig.Column(c.objects("dlq", "list"), "messageId"))
}
