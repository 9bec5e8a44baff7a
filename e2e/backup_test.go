package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestMoveFromARunningEmbeddedStoreToACluster(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "backup.gz")
	here := duepost.Options{Env: duepost.Env{"DATA_DIR": filepath.Join(t.TempDir(), strings.Repeat("a deep folder/", 20))}}
	old := duepost.Dev(t, here)
	destination := startDestination(t, old)
	var ids []string
	enqueue := func() {
		reply := call[struct{ MessageID string }](t, old, http.MethodPost, "/v2/enqueue/orders/"+destination.URL, strconv.Itoa(len(ids)))
		ids = append(ids, reply.MessageID)
	}
	for range 50 {
		enqueue()
	}
	destination.next() // left unanswered, so the queue's head is in flight

	export := duepost.Run(t, here, "export", file)
	waitFor(t, "the export to end", func() bool {
		enqueue()
		return export.Log() != ""
	})
	outputOf(t, export)
	old.Kill()

	there := duepost.Options{Env: allowLoopback.With(duepost.Env{
		"REDIS_URL": testkit.StartCluster(t).URL(), "HTTP_TOKENS": "dev:" + old.Token,
	})}
	duepost.Serve(t, there) // with keys of its own, until the import
	imported := duepost.Run(t, there, "import", file)
	outputOf(t, imported)

	count, err := strconv.Atoi(summaryCount(t, imported, "messages"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, count, 50)
	assert.Equal(t, strconv.Itoa(count), summaryCount(t, export, "messages"))
	for i, id := range ids[:count] {
		attempt := destination.next() // which verifies it with the old server's keys
		require.Equal(t, id, attempt.MessageID)
		require.Equal(t, strconv.Itoa(i), attempt.Body)
		attempt.answer(http.StatusOK)
	}
}

func summaryCount(t *testing.T, command *duepost.Process, kind string) string {
	t.Helper()
	_, rest, found := strings.Cut(command.Log(), "    "+kind)
	require.True(t, found, "the summary counts no %s", kind)
	return strings.Fields(rest)[0]
}

func TestPipeBetweenStoppedEmbeddedStores(t *testing.T) {
	t.Parallel()
	old := duepost.Serve(t, duepost.Options{App: "shop", Env: allowLoopback})
	destination := startDestination(t, old)
	id := publish(t, old, destination.URL, "job")
	destination.next()
	old.Kill()

	there := duepost.Options{Dir: t.TempDir(), App: "shop", Env: allowLoopback}
	env := duepost.Env{"HTTP_TOKENS": "shop:" + old.Token, "THERE": there.Dir}
	outputOf(t, duepost.Shell(t, duepost.Options{Dir: old.Dir(), Env: env}, `"$0" export | (cd "$THERE" && "$0" import -)`))

	duepost.Serve(t, there)
	assert.Equal(t, id, destination.next().MessageID)
}

func TestExportNeedsAStore(t *testing.T) {
	t.Parallel()
	options := duepost.Options{Dir: t.TempDir(), App: "shop"}

	assert.Contains(t, complaintOf(t, duepost.Run(t, options, "export", "backup.gz")), "holds no store")

	left, err := os.ReadDir(options.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestExportCoversTheStoresAppsWhateverTheTokens(t *testing.T) {
	t.Parallel()
	env := duepost.Env{"REDIS_URL": testkit.StartRedis(t).URL()}
	options := duepost.Options{App: "configured", Env: env}
	assert.Contains(t, complaintOf(t, duepost.Run(t, options, "export", "backup.gz")), "holds no duepost data")

	duepost.Serve(t, duepost.Options{App: "forgotten", Env: env})
	export := duepost.Run(t, options, "export", "backup.gz")

	require.Zero(t, export.Wait())
	assert.Contains(t, export.Log(), "forgotten")
}

func TestImportRefusals(t *testing.T) {
	t.Parallel()
	fixture := filepath.Join(duepost.Root(t), "internal/backup/testdata/export-1.gz")
	whole, err := os.ReadFile(fixture)
	require.NoError(t, err)
	// No server runs here, so the fixture's destinations are never dialled.
	options := duepost.Options{Dir: t.TempDir(), App: "specimen"}
	require.NoError(t, os.WriteFile(filepath.Join(options.Dir, "cut.gz"), whole[:len(whole)-1], 0o600))

	assert.Contains(t, complaintOf(t, duepost.Run(t, options, "import", "cut.gz")), "cut short")
	assert.Contains(t, complaintOf(t, duepost.Run(t, options, "import", fixture, "--app", "shop")), `no app "shop"`)
	assert.Regexp(t, `"specimen".*HTTP_TOKENS`, complaintOf(t, duepost.Run(t, duepost.Options{Dir: options.Dir, App: "shop"}, "import", fixture)))
	assert.NoDirExists(t, filepath.Join(options.Dir, "data"))

	outputOf(t, duepost.Run(t, options, "import", fixture))
	assert.Contains(t, complaintOf(t, duepost.Run(t, options, "import", fixture)), "--merge")
	outputOf(t, duepost.Run(t, options, "import", fixture, "--merge"))
}
