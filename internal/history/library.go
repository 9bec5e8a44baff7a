// Package history reads and trims the log of what has happened to messages.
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

var trimHistoryScript = redisx.Script{Name: "trim_history"}
