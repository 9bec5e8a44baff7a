// Package groups keeps URL groups, which turn one publish into a message for each endpoint.
package groups

import (
	"embed"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var swapGroupScript = redisx.Script{Name: "swap_group", Confirmed: true}

var reasons = redisx.Reasons{"too-many-groups": fmt.Errorf("%w: an app may have %d URL groups", redisx.ErrLimit, message.MaxGroups)}
