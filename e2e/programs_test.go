package e2e_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

// startNode runs Node in the module's root, with env as its only settings.
func startNode(t *testing.T, env duepost.Env, args ...string) *duepost.Process {
	t.Helper()
	node, err := exec.LookPath("node")
	require.NoError(t, err, "these tests need Node 20 or later: run `make test`")
	root := duepost.Root(t)
	require.DirExists(t, filepath.Join(root, "node_modules", "@upstash", "qstash"),
		"these tests need the QStash SDK: run `make test`, which installs it")
	return duepost.Start(t, root, env, node, args...)
}

// runNodeTests requires that a file has tests, and that they all run and pass.
// It is not `node --test`, which counts a file without tests as one that passed.
func runNodeTests(t *testing.T, file string, env duepost.Env, nodeFlags ...string) {
	t.Helper()
	report := outputOf(t, startNode(t, env, append(nodeFlags, "--test-reporter=spec", filepath.Join("e2e", file))...))
	assert.Regexp(t, `(?m)^ℹ pass [1-9]`, report, "no test ran")
	assert.Regexp(t, `(?m)^ℹ skipped 0\nℹ todo 0$`, report, "a test was left out")
	t.Log("\n" + report)
}

// startExample runs a program from examples/, written in "go" or "node".
func startExample(t *testing.T, language, name string, env duepost.Env, args ...string) *duepost.Process {
	t.Helper()
	if language == "node" {
		return startNode(t, env, append([]string{"examples/node/" + name + ".js"}, args...)...)
	}
	return duepost.Start(t, t.TempDir(), env, duepost.Build(t, "examples/go/"+name), args...)
}

// startExampleReceiver returns a listening receiver and its URL.
func startExampleReceiver(t *testing.T, language string, server *duepost.Server) (*duepost.Process, string) {
	t.Helper()
	receiver := startExample(t, language, "receiver", server.Env().With(duepost.Env{"PORT": "0"}))
	return receiver, receiver.AwaitLine(`listening on (\S+)`)[1]
}

// outputOf waits for a program to succeed, and returns what it printed.
func outputOf(t *testing.T, program *duepost.Process) string {
	t.Helper()
	require.Zero(t, program.Wait(), "exit code")
	return strings.TrimSpace(program.Stdout())
}

// complaintOf waits for a program to fail, and returns what it said.
func complaintOf(t *testing.T, program *duepost.Process) string {
	t.Helper()
	require.Positive(t, program.Wait(), "exit code")
	require.NotContains(t, program.Log(), "goroutine ", "a crash is no way to refuse")
	return program.Log()
}
