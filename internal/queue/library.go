// Package queue is the engine: it stores messages, and moves each through its timer, its
// lanes and its leases until it has ended. Each change is one script in lua/.
package queue

import (
	"embed"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{"MAX_QUEUES": message.MaxQueues}}

// The engine's scripts. The two that a delivery takes are exported to be measured.
var (
	cancelScript          = redisx.Script{Name: "cancel"}
	claimScript           = redisx.Script{Name: "claim"}
	FinishScript          = redisx.Script{Name: "finish"}
	forceBlobScript       = redisx.Script{Name: "force_blob"}
	promoteScript         = redisx.Script{Name: "promote"}
	PublishScript         = redisx.Script{Name: "publish", Confirmed: true}
	readMessagesScript    = redisx.Script{Name: "read_messages"}
	reapScript            = redisx.Script{Name: "reap"}
	renewScript           = redisx.Script{Name: "renew"}
	rescheduleScript      = redisx.Script{Name: "reschedule"}
	restoreMessagesScript = redisx.Script{Name: "restore_messages", Confirmed: true}
	scanMessagesScript    = redisx.Script{Name: "scan_messages"}
)

// ErrNotWaiting means that a message is in flight or has ended.
var ErrNotWaiting = errors.New("the message is not waiting")

// Reasons are why the engine's modules reject something, in any subject's script.
var Reasons = redisx.Reasons{
	"no-queue":        ErrNoQueue,
	"not-waiting":     ErrNotWaiting,
	"too-many-queues": fmt.Errorf("%w: an app may have %d queues, and as many pull queues", redisx.ErrLimit, message.MaxQueues),
}

// ErrNoQueue refuses work that needs its queue to exist already.
var ErrNoQueue = errors.New("there is no such queue")

// NameMissing gives ErrNoQueue the queue's name. Any other error, and nil, pass through.
func NameMissing(err error, name string) error {
	if errors.Is(err, ErrNoQueue) {
		return &apps.NotFoundError{Kind: "queue", Name: name}
	}
	return err
}
