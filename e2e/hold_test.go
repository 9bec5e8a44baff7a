package e2e_test

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestARestoreDrillDeliversNothingUntilTheHoldEnds(t *testing.T) {
	t.Parallel()
	live := duepost.Options{App: "shop", Dir: t.TempDir(), Env: allowLoopback}
	server := duepost.Serve(t, live)
	destination := startDestination(t, server)
	id := publish(t, server, destination.URL, "job")
	destination.next() // left open, so that it is exported as due
	file := filepath.Join(t.TempDir(), "backup.gz")
	outputOf(t, duepost.Run(t, live, "export", file))
	server.Kill()

	backups := filepath.Join(t.TempDir(), "backups")
	drill := duepost.Options{App: "shop", Dir: t.TempDir(), Env: allowLoopback.With(duepost.Env{"BACKUP_URL": "file://" + backups}), Flags: []string{"--hold"}}
	outputOf(t, duepost.Run(t, drill, "import", file))
	held := duepost.Serve(t, drill)
	c := cli{t, held.Env()}

	assert.Equal(t, "job", call[struct{ Body string }](t, held, http.MethodGet, "/v2/messages/"+id, "").Body)
	c.refused("without --hold", "publish", destination.URL)
	assert.Regexp(t, `server +.* is held`, outputOf(t, duepost.Run(t, duepost.Options{App: "shop", Dir: drill.Dir, Env: held.Env()}, "doctor")))
	assert.Never(t, func() bool { return len(destination.attempts) > 0 }, 1200*time.Millisecond, 50*time.Millisecond, "longer than a sweep")
	assert.Zero(t, held.Stop(), "exit code")
	assert.Contains(t, held.Log(), "without --hold")
	assert.NoDirExists(t, backups)

	drill.Flags = nil
	duepost.Serve(t, drill)
	delivered := destination.next()
	assert.Equal(t, id, delivered.MessageID)
	assert.Equal(t, "0", delivered.Retried)
	assert.DirExists(t, backups)
}
