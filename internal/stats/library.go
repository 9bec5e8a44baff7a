// Package stats reads the counts behind the metrics and the console's charts.
package stats

import (
	"embed"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var readBacklogScript = redisx.Script{Name: "read_backlog"}
