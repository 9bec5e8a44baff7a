//go:build tmpfs

package faults_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	smallDiskBytes = 64 << 20
	minDiskReserve = 16 << 20
	storeIsDown    = "embedded store is down"
)

func TestDiskFilledByABacklog(t *testing.T) {
	t.Parallel()
	node := serveOnSmallDisk(t)
	backlog := newHeldBacklog(t, node.api)

	backlog.fill(smallDiskBytes).Refused(http.StatusServiceUnavailable, "make room in DATA_DIR")
	assert.Greater(t, node.freeBytes(), int64(minDiskReserve))
	backlog.requireWorkedOff()

	// The room that the backlog took comes back unaided.
	held := len(backlog.ids)
	node.api.Post("/v2/queues/held/pause", nil, "").OK()
	rig.Await(t, "room for half as much again", func() bool {
		backlog.add()
		return len(backlog.ids) >= held+held/2
	})
	assert.NotContains(t, node.Log(), storeIsDown)
}

func TestDiskFilledByAnotherProgram(t *testing.T) {
	t.Parallel()
	node := serveOnSmallDisk(t)
	backlog := newHeldBacklog(t, node.api)
	for range 20 {
		backlog.add().OK()
	}

	removeBallast := node.fillDisk(minDiskReserve / 2)
	rig.Await(t, "the node to notice", func() bool { return strings.Contains(node.Log(), "refusing new messages") })
	backlog.add().Refused(http.StatusServiceUnavailable, "make room in DATA_DIR")
	backlog.requireWorkedOff()

	removeBallast()
	receiver := rig.NewReceiver(t)
	node.api.awaitAccepting(receiver.URL)
	receiver.Next()
	assert.NotContains(t, node.Log(), storeIsDown)
}

func TestDiskFilledToTheLastByte(t *testing.T) {
	t.Parallel()
	node := serveOnSmallDisk(t)
	backlog := newHeldBacklog(t, node.api)
	for range 20 {
		backlog.add().OK()
	}

	removeBallast := node.fillDisk(0)
	rig.Await(t, "a failed write to stop the store", func() bool {
		node.api.Get("/healthz") // which writes
		return strings.Contains(node.Log(), storeIsDown)
	})
	require.Equal(t, http.StatusServiceUnavailable, node.api.Post("/v2/enqueue/held/"+backlog.receiver.URL, nil, bulkyBody()).Status)

	removeBallast()
	node.api.awaitAccepting(rig.NewReceiver(t).URL)
	node.api.awaitHealthy()
	backlog.requireWorkedOff()
}

// smallDiskNode is a duepost whose DATA_DIR is a tmpfs that only it has mounted.
type smallDiskNode struct {
	*duepost.Process
	t     *testing.T
	api   *operator
	bytes int64
	disk  string // the tmpfs, as the test reaches it
}

func serveOnSmallDisk(t *testing.T) *smallDiskNode {
	t.Helper()
	return serveOnDisk(t, smallDiskBytes, "")
}

// serveOnDisk has the database on the disk, and with no redisURL the store too.
func serveOnDisk(t *testing.T, bytes int64, redisURL string) *smallDiskNode {
	t.Helper()
	const mountAndServe = `mount -t tmpfs -o "size=$1" tmpfs "$DATA_DIR" && exec "$2" serve`
	dataDir, addr, token := t.TempDir(), testkit.FreeAddr(t), auth.GenerateSecret("shop")
	env := duepost.Env{"DATA_DIR": dataDir, "LISTEN_ADDR": addr, "HTTP_TOKENS": "shop:" + token, "ALLOW_DESTINATIONS": "127.0.0.1/32"}
	if redisURL != "" {
		env["REDIS_URL"], env["DATABASE_URL"] = redisURL, "sqlite:"+filepath.Join(dataDir, "duepost.db")
	}

	process := duepost.Start(t, t.TempDir(), env, "unshare", "--map-root-user", "--mount",
		"sh", "-c", mountAndServe, "sh", strconv.FormatInt(bytes, 10), duepost.Build(t, "cmd/duepost"))
	rig.Await(t, "duepost to start in a namespace of its own", func() bool { return strings.Contains(process.Log(), "listening") })

	return &smallDiskNode{
		Process: process,
		t:       t,
		api:     &operator{rig.Connect(t, "http://"+addr, token), t},
		bytes:   bytes,
		disk:    fmt.Sprintf("/proc/%d/root%s", process.PID(), dataDir),
	}
}

func (n *smallDiskNode) freeBytes() int64 {
	n.t.Helper()
	var disk syscall.Statfs_t
	require.NoError(n.t, syscall.Statfs(n.disk, &disk))
	require.EqualValues(n.t, n.bytes, int64(disk.Blocks)*disk.Bsize, "this is not the tmpfs")
	return int64(disk.Bavail) * disk.Bsize
}

// fillDisk writes a file that takes all but leave bytes.
func (n *smallDiskNode) fillDisk(leave int64) (remove func()) {
	n.t.Helper()
	ballast := filepath.Join(n.disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, n.freeBytes()-leave), 0o600); err != nil {
		require.ErrorIs(n.t, err, syscall.ENOSPC) // the store took a page meanwhile
	}
	return func() { require.NoError(n.t, os.Remove(ballast)) }
}
