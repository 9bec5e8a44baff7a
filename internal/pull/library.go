// Package pull serves pull queues, whose messages consumers fetch. They are ordinary
// messages in a lane that no worker takes from.
package pull

import (
	"embed"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var receiveScript = redisx.Script{Name: "receive"}
