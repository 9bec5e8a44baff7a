//go:build packaging

package packaging_test

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	version = "v1.2.0-rc1"

	unitFile     = "/usr/lib/systemd/system/duepost.service"
	enabledLink  = "/etc/systemd/system/multi-user.target.wants/duepost.service"
	etcSettings  = "/etc/duepost/.env"
	stateDir     = "/var/lib/duepost"
	servicesPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin" // what systemd gives a service
)

// becomeNewMachine takes away every server program, so that the package has to bring one.
const becomeNewMachine = `
dpkg --purge duepost
dpkg --remove --force-depends redis redis-sentinel redis-server redis-tools valkey-server
rm -f /usr/local/bin/redis-server /usr/local/bin/valkey-server`

func TestDist(t *testing.T) {
	dist := t.TempDir()
	shell(t, `GOTOOLCHAIN=local DIST="$1" ./build.sh "$2" "linux/$3"; cd "$1"; sha256sum --check SHA256SUMS`, dist, version, runtime.GOARCH)

	t.Run("archive", func(t *testing.T) {
		printed := shell(t, `cd "$1"; tar -xzf "$2"/*.tar.gz; */duepost version`, t.TempDir(), dist)
		assert.Equal(t, "duepost "+version, printed)
	})
	t.Run("deb", func(t *testing.T) { testDeb(t, dist+"/duepost_1.2.0~rc1_"+runtime.GOARCH+".deb") })
}

func testDeb(t *testing.T, deb string) {
	install := func() { shell(t, `apt-get install -y --reinstall --no-install-recommends "$1"`, deb) }
	shell(t, becomeNewMachine)
	install()

	assert.Equal(t, "duepost "+version, shell(t, "/usr/bin/duepost version"))
	assert.Equal(t, "600 duepost\n700 duepost", shell(t, `stat -c '%a %U' "$@"`, etcSettings, stateDir))
	assert.Empty(t, shell(t, `find /usr/lib/systemd/system -name 'redis*' -o -name 'valkey*'`), "a second service")
	assert.FileExists(t, enabledLink)
	checkUnit(t)

	addTestSettings(t, etcSettings)
	shell(t, `printf "\nBACKUP_URL=file:///var/backups/duepost\n" >>"$1"`, etcSettings)
	settings := shell(t, `cat "$1"`, etcSettings)
	service := startService(t)
	service.requireMainJob()
	rig.Await(t, "a backup", func() bool { return strings.Contains(service.Log(), "made a backup") })
	assert.Equal(t, "600 duepost", shell(t, `stat -c '%a %U' "$1"`, stateDir+"/duepost.db"))
	var waiting struct{ MessageID string }
	require.NoError(t, json.Unmarshal(service.call(http.MethodPost, "/v2/publish/http://127.0.0.1:1/", rig.Header{"Upstash-Delay": "1d"}, ""), &waiting))

	install() // dpkg takes the same steps for an upgrade
	require.Zero(t, service.Stop())
	assert.Equal(t, settings, shell(t, `cat "$1"`, etcSettings), "after an upgrade")
	// The manual's backup, for which duepost must find its server with no help from the unit.
	shell(t, `cd /etc/duepost; runuser -u duepost -- /usr/bin/duepost export - >"$1/backup.gz"; gzip --test "$1/backup.gz"`, t.TempDir())

	shell(t, "dpkg --remove duepost")
	assert.NoFileExists(t, "/usr/bin/duepost")
	install()
	assert.Equal(t, settings, shell(t, `cat "$1"`, etcSettings), "after a removal")
	service = startService(t)
	service.call(http.MethodGet, "/v2/messages/"+waiting.MessageID, nil, "")
	require.Zero(t, service.Stop())

	shell(t, "dpkg --purge duepost")
	assert.NoFileExists(t, etcSettings)
	assert.NoFileExists(t, enabledLink)
	assert.NoDirExists(t, stateDir)
	assert.NotEmpty(t, shell(t, "ls /var/backups/duepost"), "backups outlast a purge")
}

func checkUnit(t *testing.T) {
	assert.Empty(t, shell(t, `systemd-analyze verify "$1"`, unitFile))

	defaults, err := config.LoadFrom(nil, "")
	require.NoError(t, err)
	stopTimeout, err := time.ParseDuration(unitValue(t, "TimeoutStopSec") + "s")
	require.NoError(t, err)
	assert.Greater(t, stopTimeout, defaults.ShutdownGrace, "systemd would cut the drain short")
	assert.Equal(t, "mixed", unitValue(t, "KillMode"), "systemd would stop the store during the drain")
}

// startService stands in for systemd: it runs the unit's command as the unit's
// user, with everything but the unit's own directories read-only.
func startService(t *testing.T) *server {
	const sandbox = `
		for dir in $1; do mount --bind "$dir" "$dir"; done
		for dir in /etc /usr /var; do mount -o remount,bind,ro "$dir"; done
		shift
		exec setpriv --init-groups --no-new-privs --bounding-set -all "$@"`
	writable := "/var/lib/" + unitValue(t, "StateDirectory") + " " + strings.TrimPrefix(unitValue(t, "ReadWritePaths"), "-")
	args := []string{"--mount", "sh", "-euc", sandbox, "sh", writable, "--reuid", unitValue(t, "User"), "--regid", unitValue(t, "Group")}
	args = append(args, strings.Fields(unitValue(t, "ExecStart"))...)
	return awaitServer(t, duepost.Start(t, unitValue(t, "WorkingDirectory"), duepost.Env{"PATH": servicesPath}, "unshare", args...), etcSettings)
}

func unitValue(t *testing.T, name string) string {
	t.Helper()
	unit, err := os.ReadFile(unitFile)
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^` + name + `=(.*)$`).FindSubmatch(unit)
	require.NotNil(t, match, "the unit has no %s", name)
	return string(match[1])
}
