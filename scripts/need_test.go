package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

// standInInstaller prints its command, and on "install" makes the program that PROVIDES names.
const standInInstaller = standInLogger + `case " $* " in
*" install "*) /bin/cp "${0%/*}/does-nothing" "${0%/*}/$PROVIDES" ;;
esac
`

// standInNodeOfVersion has a real Node run the script's check, under another version.
const standInNodeOfVersion = `#!/bin/sh
[ "$1" != --version ] || { echo "v$VERSION"; exit; }
exec "$REAL_NODE" "$1" "Object.defineProperty(process.versions, 'node', { value: '$VERSION' }); $2"
`

func writeProgram(t *testing.T, dir, name, script string) {
	t.Helper()
	file := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(script), 0o700))
}

// bareMachine returns the only folder on PATH, and a function that runs a copy
// of need.sh, which cannot see what the checkout has in bin/.
func bareMachine(t *testing.T) (path string, need func(program string, env ...string) (string, error)) {
	t.Helper()
	path = t.TempDir()
	source, err := os.ReadFile("need.sh")
	require.NoError(t, err)
	script := filepath.Join(path, "need.sh")
	require.NoError(t, os.WriteFile(script, source, 0o600))

	return path, func(program string, env ...string) (string, error) {
		shell := exec.CommandContext(t.Context(), "sh", script, program)
		shell.Env = append([]string{"PATH=" + path}, env...)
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

func TestNeedInstallsEachProgramWithBrewOrApt(t *testing.T) {
	const (
		apt     = "sudo apt-get update -qq\nsudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "
		setting = "/etc/postgresql-common/createcluster.d/duepost.conf"
	)
	for _, c := range []struct{ manager, program, provides, commands string }{
		{"brew", "postgres", "initdb", "brew install postgresql\n"},
		{"brew", "chromium", "chromium", "brew install chromium\n"},
		{"brew", "node", "node", "brew install node\n"},
		{"apt-get", "server", "redis-server", apt + "redis-tools\n"},
		{"apt-get", "postgres", "initdb", "sudo tee " + setting + "\n" + apt + "postgresql\nsudo rm -f " + setting + "\n"},
		{"apt-get", "chromium", "chromium", apt + "chromium\n"},
		{"apt-get", "node", "node", apt + "nodejs\n"},
	} {
		t.Run(c.manager+" "+c.program, func(t *testing.T) {
			path, need := bareMachine(t)
			writeProgram(t, path, "does-nothing", "#!/bin/sh\n")
			writeProgram(t, path, c.manager, standInInstaller)
			// The user is not root, so whatever would change the system goes to this sudo, which runs nothing.
			writeProgram(t, path, "id", "#!/bin/sh\necho 1000\n")
			writeProgram(t, path, "sudo", standInInstaller)

			output, err := need(c.program, "PROVIDES="+c.provides)
			require.NoError(t, err, output)
			assert.Contains(t, output, c.commands)
			if c.program == "server" {
				assert.Contains(t, output, "sudo ln -sf /usr/bin/redis-check-rdb /usr/local/bin/redis-server\n")
			}

			output, err = need(c.program)
			require.NoError(t, err, output)
			assert.Empty(t, output, "it is already there")
		})
	}
}

func TestNeedAcceptsNodeFrom20Point19(t *testing.T) {
	realNode, err := exec.CommandContext(t.Context(), "node", "-p", "process.execPath").Output()
	require.NoError(t, err, "this test needs Node: run `make test`, which installs it")
	path, need := bareMachine(t)
	writeProgram(t, path, "node", standInNodeOfVersion)
	needNode := func(version string) (string, error) {
		return need("node", "VERSION="+version, "REAL_NODE="+strings.TrimSpace(string(realNode)))
	}

	for _, version := range []string{"18.20.4", "20.9.0", "20.18.3"} {
		output, err := needNode(version)
		assert.Error(t, err, version)
		assert.Contains(t, output, "need Node 20.19 or later, and this is v"+version)
	}
	for _, version := range []string{"20.19.0", "22.0.0"} {
		output, err := needNode(version)
		assert.NoError(t, err, version)
		assert.Empty(t, output, version)
	}
	assert.Contains(t, readFromRoot(t, "README.md"), "Node 20.19 or later")
}

func TestNeedInstallsNoBrowserWhenCHROMIUMNamesOne(t *testing.T) {
	path, need := bareMachine(t)
	writeProgram(t, path, "brew", standInLogger)

	output, err := need("chromium", "CHROMIUM=another-browser")

	require.NoError(t, err, output)
	assert.Empty(t, output)
}
