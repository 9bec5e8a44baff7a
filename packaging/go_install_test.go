//go:build packaging

package packaging_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

// commitCheckout makes $2 a repository that holds the files of the checkout $1, and prints the commit.
const commitCheckout = `
git init --quiet "$2"
git -C "$2" --work-tree "$1" add --all
git -C "$2" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message test
git -C "$2" rev-parse HEAD`

// goInstall installs commit $2 of the repository $1 into the directory $3. It has
// a module cache of its own, filled from the real one, which so stays clean.
// Compiling as build.sh does lets the two share their work.
const goInstall = `
cd "$3"
export GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOBIN="$3" GOMODCACHE="$3/modules" GOPRIVATE=github.com/duepost CGO_ENABLED=0
export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0="url.file://$1.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/duepost/duepost
go install -trimpath "github.com/duepost/duepost/cmd/duepost@$2"
rm -r "$1" "$3/modules"`

func TestGoInstall(t *testing.T) {
	repository, bin, home := t.TempDir(), t.TempDir(), t.TempDir()
	commit := shell(t, commitCheckout, duepost.Root(t), repository)
	shell(t, goInstall, repository, commit, bin)
	program, settingsFile := filepath.Join(bin, "duepost"), filepath.Join(home, ".env")
	assert.Contains(t, shell(t, `"$1" version`, program), commit[:12])

	shell(t, `../scripts/need.sh server; cd "$1"; "$2" init`, home, program)
	addTestSettings(t, settingsFile)
	awaitServer(t, duepost.Start(t, home, nil, program, "serve"), settingsFile).requireMainJob()
}
