// Package deadletters lists, deletes and retries the messages that have run out of attempts.
//
// A letter begins in the store. With a database it soon moves there, but the store
// still decides its removal, by a tombstone. docs/design.md gives the rules.
package deadletters

import (
	"embed"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var (
	deleteDeadLettersScript = redisx.Script{Name: "delete_dead_letters"}
	readTombstonesScript    = redisx.Script{Name: "read_tombstones"}
	forgetMovedScript       = redisx.Script{Name: "forget_moved_letters", Confirmed: true}
	settleMoveScript        = redisx.Script{Name: "settle_move"}
	// Confirmed, or a failover could undo a retry whose letter has left the database.
	beginMoveScript        = redisx.Script{Name: "begin_move", Confirmed: true}
	retryDeadLettersScript = redisx.Script{Name: "retry_dead_letters", Confirmed: true}
)
