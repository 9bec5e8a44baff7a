// Package lanes reads and changes the settings of queues and flow-control keys. The engine
// enforces them: see internal/queue/lua/lib/lanes.lua.
package lanes

import (
	"embed"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{"DEFAULT_PERIOD_MS": int(message.DefaultFlowPeriod.Milliseconds())}}

var (
	configureLaneScript = redisx.Script{Name: "configure_lane"}
	explainWaitScript   = redisx.Script{Name: "explain_wait"}
	forgetLanesScript   = redisx.Script{Name: "forget_lanes"}
)
