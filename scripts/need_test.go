package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// standInBrew prints its command, and "installs" a server beside itself.
const standInBrew = `#!/bin/sh
echo "brew $*"
/bin/cp "$0" "${0%/*}/valkey-server"
`

// standInOldNode tells its version, and fails the script's check of it.
const standInOldNode = `#!/bin/sh
[ "$1" = --version ] && echo v18.20.4
`

// bareMachine returns the only folder on PATH, and a function that runs a copy
// of need.sh, which cannot see what the checkout has in bin/.
func bareMachine(t *testing.T) (path string, need func(program string) (string, error)) {
	t.Helper()
	path = t.TempDir()
	source, err := os.ReadFile("need.sh")
	require.NoError(t, err)
	script := filepath.Join(path, "need.sh")
	require.NoError(t, os.WriteFile(script, source, 0o600))

	return path, func(program string) (string, error) {
		shell := exec.CommandContext(t.Context(), "sh", script, program)
		shell.Env = []string{"PATH=" + path}
		output, err := shell.CombinedOutput()
		return string(output), err
	}
}

func TestNeedInstallsOnlyWhatIsMissing(t *testing.T) {
	path, need := bareMachine(t)

	output, err := need("server")
	require.Error(t, err)
	assert.Contains(t, output, "no package manager")

	require.NoError(t, os.WriteFile(filepath.Join(path, "brew"), []byte(standInBrew), 0o700))
	output, err = need("server")
	require.NoError(t, err, output)
	assert.Regexp(t, `^duepost needs .* Installing the package valkey with brew\.\nbrew install valkey\n$`, output)

	output, err = need("server")
	require.NoError(t, err, output)
	assert.Empty(t, output, "the server is already there")

	output, err = need("node")
	require.Error(t, err)
	assert.Contains(t, output, "node is not on PATH")
}

func TestNeedDoesNotSettleForAnOldNode(t *testing.T) {
	path, need := bareMachine(t)
	require.NoError(t, os.WriteFile(filepath.Join(path, "node"), []byte(standInOldNode), 0o700))

	output, err := need("node")
	require.Error(t, err)
	assert.Contains(t, output, "need Node 20.19 or later, and this is v18.20.4")

	require.NoError(t, os.WriteFile(filepath.Join(path, "micromamba"), []byte("#!/bin/sh\necho \"micromamba $*\""), 0o700))
	output, err = need("node")
	require.NoError(t, err, output)
	assert.Regexp(t, `micromamba create .*/bin/node .*nodejs>=20\.19`, output)
}
