package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// databaseSite is one directory with an embedded store, on which a test runs duepost with changing settings.
type databaseSite struct {
	t   *testing.T
	dir string
}

func (s databaseSite) options(databaseURL string) duepost.Options {
	env := duepost.Env{"DATABASE_URL": databaseURL, "ALLOW_DESTINATIONS": "127.0.0.1", "ADMIN_TOKEN": rig.AdminToken}
	return duepost.Options{Dir: s.dir, App: "shop", Env: env}
}

func (s databaseSite) serve(databaseURL string) (*duepost.Server, *rig.Client) {
	server := duepost.Serve(s.t, s.options(databaseURL))
	return server, rig.Connect(s.t, server.URL, server.Token)
}

// run returns what a command told the operator.
func (s databaseSite) run(databaseURL string, exitCode int, args ...string) string {
	s.t.Helper()
	command := duepost.Run(s.t, s.options(databaseURL), args...)
	require.Equal(s.t, exitCode, command.Wait(), command.Log())
	return command.Log()
}

// newSiteWithPast leaves a delivered message and two dead letters in the default database.
func newSiteWithPast(t *testing.T) (databaseSite, *duepost.Server, *rig.Client) {
	t.Parallel()
	s := databaseSite{t, t.TempDir()}
	server, api := s.serve("")
	api.Publish(rig.NewReceiver(t).URL, nil, "delivered")
	failing := rig.NewReceiver(t, rig.Status(http.StatusTeapot), rig.Status(http.StatusTeapot))
	for range 2 {
		api.Publish(failing.URL, rig.Header{"Upstash-Retries": "0"}, "dead")
	}
	api.AwaitDeadLetters(2)
	rig.Await(t, "the letters to leave the store", func() bool {
		// A reset that is not confirmed counts them, and changes nothing.
		return strings.Contains(s.run(testkit.SQLiteURL(t), 1, "database", "reset"), "shop had 2 dead letters")
	})
	return s, server, api
}

func auditedActions(api *rig.Client) []any {
	return rig.Column(api.As(rig.AdminToken).Get("/v1/admin/audit?action=database").Items("entries"), "action")
}

func TestTheDatabaseMovesToPostgreSQLBesideARunningServer(t *testing.T) {
	s, server, api := newSiteWithPast(t)
	postgres, letters := testkit.PostgresURL(t), api.AwaitDeadLetters(2)

	assert.Contains(t, s.run("", 0, "database", "move", "--to", postgres), "Set DATABASE_URL")

	receiver := rig.NewReceiver(t)
	api.Publish(receiver.URL, nil, "after the move")
	receiver.Next()
	require.Zero(t, server.Stop())
	assert.Contains(t, s.run("", 1, "serve"), "postgres://")
	_, api = s.serve(postgres)
	assert.Equal(t, letters, api.AwaitDeadLetters(2))
	assert.Len(t, api.Get("/v2/logs?state=DELIVERED").Items("logs"), 2)
	assert.Equal(t, []any{"database.move"}, auditedActions(api))
}

func TestAServerGoesOnAfterItsDatabaseIsLost(t *testing.T) {
	s, server, api := newSiteWithPast(t)
	waiting := api.Publish("http://127.0.0.1:1/", rig.Header{"Upstash-Delay": "1d"}, "")
	require.Zero(t, server.Stop())
	require.NoError(t, os.Remove(filepath.Join(s.dir, "data", "duepost.db")))

	assert.Contains(t, s.run("", 1, "serve"), "duepost database reset")
	assert.Regexp(t, "2 dead letters.*--yes", s.run("", 1, "database", "reset"))
	assert.Contains(t, s.run("", 1, "serve"), "duepost database reset")
	assert.Regexp(t, "Gave up .*2 dead letters", s.run("", 0, "database", "reset", "--yes"))

	_, api = s.serve("")
	api.Get("/v2/messages/" + waiting).OK()
	assert.Empty(t, api.Get("/v2/dlq").Items("messages"))
	api.Publish(rig.NewReceiver(t, rig.Status(http.StatusTeapot)).URL, rig.Header{"Upstash-Retries": "0"}, "dead")
	api.AwaitDeadLetters(1)
	assert.Equal(t, []any{"database.reset"}, auditedActions(api))
}

func TestANewStoreAdoptsTheDatabaseOfALostOne(t *testing.T) {
	lost, server, api := newSiteWithPast(t)
	letters, url := api.AwaitDeadLetters(2), "sqlite:"+filepath.Join(lost.dir, "data", "duepost.db")
	require.Zero(t, server.Stop())
	s := databaseSite{t, t.TempDir()}

	assert.Contains(t, s.run(url, 1, "serve"), "duepost database adopt")
	assert.Contains(t, s.run(url, 1, "database", "adopt"), "--yes")
	s.run(url, 0, "database", "adopt", "--yes")

	_, api = s.serve(url)
	assert.Equal(t, letters, api.AwaitDeadLetters(2))
	assert.Equal(t, []any{"database.adopt"}, auditedActions(api))
	assert.Contains(t, lost.run("", 1, "serve"), "belongs to another store")
}
