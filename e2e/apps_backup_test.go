package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// managed is a server, as its admin calls it.
type managed struct {
	*duepost.Server
	t          *testing.T
	adminToken string
}

type issuedToken struct{ ID, Secret string }

// withAdminToken returns options with a directory and an ADMIN_TOKEN of their own.
func withAdminToken(t *testing.T, env duepost.Env) duepost.Options {
	return duepost.Options{Dir: t.TempDir(), Env: allowLoopback.With(duepost.Env{"ADMIN_TOKEN": auth.GenerateSecret("admin")}).With(env)}
}

func serveManaged(t *testing.T, options duepost.Options) managed {
	return managed{duepost.Serve(t, options), t, options.Env["ADMIN_TOKEN"]}
}

// admin makes a call under /v1/admin that must succeed.
func (m managed) admin(method, path, body string) string {
	m.t.Helper()
	status, reply := send(m.t, method, m.URL+"/v1/admin"+path, body, bearer(m.adminToken))
	require.Less(m.t, status, http.StatusMultipleChoices, reply)
	return reply
}

func (m managed) issue(app, request string) (token issuedToken) {
	m.t.Helper()
	require.NoError(m.t, json.Unmarshal([]byte(m.admin(http.MethodPost, "/apps/"+app+"/tokens", request)), &token))
	return token
}

// as returns the server with the credentials of another token.
func (m managed) as(secret string) *duepost.Server {
	server := *m.Server
	server.Token = secret
	return &server
}

// statusFor is the answer to a call that needs the read scope.
func (m managed) statusFor(secret string) int {
	m.t.Helper()
	status, _ := send(m.t, http.MethodGet, m.URL+"/v2/dlq", "", bearer(secret))
	return status
}

func (m managed) awaitStatus(secret string, want int) {
	m.t.Helper()
	waitFor(m.t, http.StatusText(want), func() bool { return m.statusFor(secret) == want })
}

type describedToken struct {
	ID, Name             string
	Scopes               any
	CreatedAt, ExpiresAt int64
}

func (m managed) tokens(app string) []describedToken {
	m.t.Helper()
	return call[struct{ Tokens []describedToken }](m.t, m.as(m.adminToken), http.MethodGet, "/v1/admin/apps/"+app+"/tokens", "").Tokens
}

// destinationFor verifies deliveries with the keys of a token's app.
func (m managed) destinationFor(secret string) *destination {
	server := m.as(secret)
	keys := call[struct{ Current, Next string }](m.t, server, http.MethodGet, "/v2/keys", "")
	server.CurrentKey, server.NextKey = keys.Current, keys.Next
	return startDestination(m.t, server)
}

func TestARestoreNeedsOnlyTheAdminToken(t *testing.T) {
	t.Parallel()
	file, inEnvironment := filepath.Join(t.TempDir(), "backup.gz"), auth.GenerateSecret("legacy")
	here := withAdminToken(t, duepost.Env{"HTTP_TOKENS": "legacy:" + inEnvironment})
	old := serveManaged(t, here)
	for _, app := range []string{"shop", "idle", "paused"} {
		old.admin(http.MethodPost, "/apps", `{"name":"`+app+`"}`)
	}
	full, paused := old.issue("shop", `{"name":"full"}`), old.issue("paused", `{"name":"full"}`)
	publisher := old.issue("shop", `{"name":"publisher","scopes":["publish"],"expiresIn":"30d"}`)
	destination := old.destinationFor(full.Secret)
	id := publish(t, old.as(publisher.Secret), destination.URL, "job")
	destination.next() // left unanswered
	large := publish(t, old.as(full.Secret), destination.URL, string(make([]byte, 3<<20)), "Upstash-Delay", "1d")
	call[any](t, old.as(full.Secret), http.MethodPost, "/redis/set/kept", strings.Repeat("v", 1000))
	publish(t, old.as(paused.Secret), destination.URL, "held", "Upstash-Delay", "1d")
	old.admin(http.MethodPatch, "/apps/shop", `{"quotas":{"messagesPerSecond":1,"storeBytes":1048576}}`)
	old.admin(http.MethodPatch, "/apps/paused", `{"suspended":true}`)
	tokens := old.tokens("shop")
	outputOf(t, duepost.Run(t, here, "export", file))
	old.Kill()

	there := withAdminToken(t, nil)
	restored := serveManaged(t, there)
	outputOf(t, duepost.Run(t, there, "import", file))

	attempt := destination.next()
	assert.Equal(t, id, attempt.MessageID)
	attempt.answer(http.StatusOK)
	restored.awaitStatus(full.Secret, http.StatusOK)
	restored.awaitStatus(inEnvironment, http.StatusOK)
	restored.awaitStatus(publisher.Secret, http.StatusForbidden)
	call[any](t, restored.as(full.Secret), http.MethodGet, "/v2/messages/"+large, "")
	assert.Regexp(t, `"messagesPerSecond":1\b.*"storeBytes":1048576`, restored.admin(http.MethodGet, "/apps/shop", ""))
	restored.admin(http.MethodGet, "/apps/idle", "")
	assert.Contains(t, restored.admin(http.MethodGet, "/apps/paused", ""), "suspended")
	status, reply := send(t, http.MethodPost, restored.URL+"/v2/publish/"+destination.URL, "", bearer(paused.Secret))
	assert.Contains(t, reply, "suspended", status)
	assert.ElementsMatch(t, tokens, restored.tokens("shop"))

	outputOf(t, duepost.Run(t, there, "import", file, "--merge"))
	assert.ElementsMatch(t, tokens, restored.tokens("shop"), "a second import changes nothing")

	restored.admin(http.MethodDelete, "/apps/shop/tokens/"+full.ID, "")
	again := duepost.Run(t, there, "import", file, "--merge")
	outputOf(t, again)
	assert.Contains(t, again.Log(), "tokens left out")
	restored.Restart()
	assert.Equal(t, http.StatusUnauthorized, restored.statusFor(full.Secret), "a revoked token stays revoked")

	there.Env["LISTEN_ADDR"] = restored.Addr()
	report := runDoctor(t, there)
	report.allAre("ok", "settings", "store", "commands", "server")
	report.allAre("skipped", "round trip")
	there.Env["QSTASH_TOKEN"] = inEnvironment
	waitFor(t, "the quota to be reached", func() bool {
		return strings.Contains(runDoctor(t, there).output, "the app shop holds")
	})
	runDoctor(t, there).allAre("ok", "settings", "store", "keys", "round trip")
}

func TestARestoreLeavesOutTheTokensThatHaveEndedSince(t *testing.T) {
	t.Parallel()
	folder, export := t.TempDir(), filepath.Join(t.TempDir(), "export.gz")
	backups, database := duepost.Env{"BACKUP_URL": "file://" + folder}, duepost.Env{"DATABASE_URL": testkit.SQLiteURL(t)}
	store := testkit.StartRedis(t)
	here := withAdminToken(t, database.With(duepost.Env{"REDIS_URL": store.URL()}))
	old := serveManaged(t, here)
	old.admin(http.MethodPost, "/apps", `{"name":"shop"}`)
	old.admin(http.MethodPost, "/apps", `{"name":"blog"}`)
	kept, leaked, ofDeleted := old.issue("shop", `{"name":"kept"}`), old.issue("shop", `{"name":"leaked"}`), old.issue("blog", `{"name":"ci"}`)
	outputOf(t, duepost.Run(t, here, "export", export))
	old.Stop()

	here.Env = here.Env.With(backups)
	old = serveManaged(t, here)
	waitFor(t, "the backup", func() bool { return backupOf(t, old.as(kept.Secret)).LastGood != 0 })
	old.admin(http.MethodDelete, "/apps/shop/tokens/"+leaked.ID, "")
	old.admin(http.MethodDelete, "/apps/blog", "")
	waitFor(t, "the database and the folder to know", func() bool {
		list, _ := os.ReadFile(filepath.Join(folder, "duepost-revoked-tokens.txt"))
		return len(strings.Fields(string(list))) == 2 && store.Client().XLen(t.Context(), "duepost:server:{@server}:audit").Val() == 0
	})
	old.Stop()
	files, err := filepath.Glob(filepath.Join(folder, "*.gz"))
	require.NoError(t, err)

	for name, restore := range map[string]struct {
		env    duepost.Env
		source string
	}{
		"from the folder": {nil, folder}, "from a file in it": {nil, files[0]},
		"with BACKUP_URL": {backups, export}, "with the database": {database, export},
	} {
		there := withAdminToken(t, restore.env)
		if restore.env["DATABASE_URL"] != "" {
			outputOf(t, duepost.Run(t, there, "database", "adopt", "--yes"))
		}
		outputOf(t, duepost.Run(t, there, "import", restore.source))
		restored := serveManaged(t, there)
		assert.Equal(t, http.StatusOK, restored.statusFor(kept.Secret), name)
		assert.Equal(t, http.StatusUnauthorized, restored.statusFor(leaked.Secret), name)
		assert.Equal(t, http.StatusUnauthorized, restored.statusFor(ofDeleted.Secret), name)
		restored.Stop()
	}
}

func TestATokenInTheEnvironmentEndsWhenItLeavesIt(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "backup.gz")
	before, after, kept := auth.GenerateSecret("shop"), auth.GenerateSecret("shop"), auth.GenerateSecret("shop")
	here := withAdminToken(t, duepost.Env{"HTTP_TOKENS": "shop:" + before + ",shop:" + after + ",shop:" + kept})
	serveManaged(t, here).Stop()
	outputOf(t, duepost.Run(t, here, "export", file))

	there := withAdminToken(t, duepost.Env{"HTTP_TOKENS": "shop:" + before})
	outputOf(t, duepost.Run(t, there, "import", file))
	there.Env["HTTP_TOKENS"] = "shop:" + after
	serveManaged(t, there).Stop()
	delete(there.Env, "HTTP_TOKENS")
	outputOf(t, duepost.Run(t, there, "import", file, "--merge"))

	server := serveManaged(t, there)
	assert.Equal(t, http.StatusOK, server.statusFor(kept))
	assert.Equal(t, http.StatusUnauthorized, server.statusFor(before), "it was in HTTP_TOKENS during an import")
	assert.Equal(t, http.StatusUnauthorized, server.statusFor(after), "it was put in HTTP_TOKENS after one")
}

func TestAnExportWithoutTokensImportsWithOnlyTheAdminToken(t *testing.T) {
	t.Parallel()
	// No server runs here, so the fixture's destinations are never dialled.
	options := withAdminToken(t, nil)
	imported := duepost.Run(t, options, "import", filepath.Join(duepost.Root(t), "internal/backup/testdata/export-1.gz"))
	outputOf(t, imported)

	export := duepost.Run(t, options, "export", "backup.gz")
	outputOf(t, export)
	assert.Equal(t, summaryCount(t, imported, "messages"), summaryCount(t, export, "messages"))
}

func TestDevPrintsAnAdminTokenThatWorks(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{App: "shop"})
	dev := managed{server, t, server.AwaitLine(`ADMIN_TOKEN=(\S+)`)[1]}
	dev.issue("shop", `{"name":"brief","expiresIn":"2d"}`)

	dev.Restart()

	assert.Len(t, dev.tokens("shop"), 2)
	beside := duepost.Options{Dir: server.Dir(), App: "shop", Env: duepost.Env{"LISTEN_ADDR": server.Addr(), "ADMIN_TOKEN": dev.adminToken}}
	runDoctor(t, beside).has("tokens", "warning", `"brief" of the app shop expires`)
}

func TestAppsOnAClusterWithTwoNodes(t *testing.T) {
	t.Parallel()
	cluster := testkit.StartCluster(t)
	options := withAdminToken(t, duepost.Env{"REDIS_URL": cluster.URL()})
	one, other := serveManaged(t, options), serveManaged(t, options)

	var apps []string
	var tokens []issuedToken
	for _, primary := range cluster.Primaries {
		app := cluster.AppOn(primary)
		one.admin(http.MethodPost, "/apps", `{"name":"`+app+`"}`)
		token := one.issue(app, `{"name":"ci"}`)
		require.Equal(t, http.StatusOK, other.statusFor(token.Secret), "a new token works at once")
		apps, tokens = append(apps, app), append(tokens, token)
	}
	limited, deleted := apps[0], apps[1]
	destination := other.destinationFor(tokens[0].Secret)
	publish(t, other.as(tokens[0].Secret), destination.URL, "job")
	destination.next().answer(http.StatusOK)

	leaked := one.issue(limited, `{"name":"leaked"}`)
	require.Equal(t, http.StatusOK, other.statusFor(leaked.Secret))
	one.admin(http.MethodDelete, "/apps/"+limited+"/tokens/"+leaked.ID, "")
	other.awaitStatus(leaked.Secret, http.StatusUnauthorized)

	one.admin(http.MethodPatch, "/apps/"+limited, `{"quotas":{"messagesPerSecond":1}}`)
	later := bearer(tokens[0].Secret)
	later.Set("Upstash-Delay", "1d")
	waitFor(t, "the quota to refuse a publish", func() bool {
		status, _ := send(t, http.MethodPost, other.URL+"/v2/publish/"+destination.URL, "", later)
		return status == http.StatusTooManyRequests
	})
	var waiting string
	for range 5 {
		waiting = publish(t, other.as(tokens[1].Secret), destination.URL, "", "Upstash-Delay", "1d")
	}

	one.admin(http.MethodDelete, "/apps/"+deleted, "")
	waitFor(t, "the app to be gone", func() bool {
		status, _ := send(t, http.MethodGet, other.URL+"/v1/admin/apps/"+deleted, "", bearer(other.adminToken))
		return status == http.StatusNotFound
	})
	other.awaitStatus(tokens[1].Secret, http.StatusUnauthorized)
	audit := other.admin(http.MethodGet, "/audit", "")
	for _, action := range []string{"app.create", "token.create", "token.revoke", "app.delete"} {
		assert.Contains(t, audit, action)
	}

	export := duepost.Run(t, options, "export", "backup.gz")
	outputOf(t, export)
	assert.NotContains(t, export.Log(), deleted)
	assert.Contains(t, one.admin(http.MethodGet, "/audit", ""), "app.export")
	there := withAdminToken(t, nil)
	outputOf(t, duepost.Run(t, there, "import", filepath.Join(options.Dir, "backup.gz")))
	restored := serveManaged(t, there)
	assert.Equal(t, http.StatusOK, restored.statusFor(tokens[0].Secret))
	assert.Equal(t, http.StatusUnauthorized, restored.statusFor(leaked.Secret))
	assert.Contains(t, restored.admin(http.MethodGet, "/audit", ""), "app.import")

	other.admin(http.MethodPost, "/apps", `{"name":"`+deleted+`"}`)
	status, _ := send(t, http.MethodGet, one.URL+"/v2/messages/"+waiting, "", bearer(other.issue(deleted, `{"name":"ci"}`).Secret))
	assert.Equal(t, http.StatusNotFound, status, "a later app of the name inherits nothing")
}
