package e2e_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestVariablesThatLibrariesReadWorkFromTheFile(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `[{"scheduleId":"s","cronWarning":"look again"}]`)
	}))
	defer server.Close()
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	options := duepost.Options{Dir: dir, Env: duepost.Env{"QSTASH_URL": server.URL, "QSTASH_TOKEN": "any"}}

	assert.Contains(t, complaintOf(t, duepost.Run(t, options, "schedule", "list")), "certificate")

	write(".env", "SSL_CERT_FILE=roots.pem\nGODEBUG=inittrace=1\n")
	output := outputOf(t, duepost.Shell(t, options, `"$0" schedule list 2>&1`))
	assert.Contains(t, output, "s: look again")
	assert.Contains(t, output, "init runtime", "Go reads GODEBUG before main runs")
}
