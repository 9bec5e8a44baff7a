// Package history is the log of what has happened to messages. Its newest part, the tail,
// is a stream in the store. With a database, the rest is copied there as blocks.
package history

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
	markCopiedScript  = redisx.Script{Name: "mark_copied"}
	noteCutScript     = redisx.Script{Name: "note_cut"}
	trimHistoryScript = redisx.Script{Name: "trim_history"}
)
