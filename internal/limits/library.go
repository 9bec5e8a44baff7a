// Package limits counts rate limits and holds locks, over all nodes.
package limits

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
	lockScript          = redisx.Script{Name: "lock"}
	spendRateScript     = redisx.Script{Name: "spend_rate"}
	confirmedLockScript = redisx.Script{Name: "lock", Confirmed: true}
)
