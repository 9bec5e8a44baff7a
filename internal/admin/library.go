// Package admin keeps the registry of apps and tokens, which every node follows, and
// has the operations that ADMIN_TOKEN may ask for.
package admin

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
	changeRegistryScript = redisx.Script{Name: "change_registry", Confirmed: true}
	noteTokenUseScript   = redisx.Script{Name: "note_token_use"}
)

// The registry's keys, in the server's keyspace.
const (
	recordsKey  = "registry"
	changesKey  = "registry-changes"
	lastUsedKey = "last-used"
)
