// Package credentials keeps what an app's deliveries need to be let in at an origin:
// a private CA, a client certificate, an OAuth2 client and fixed headers.
package credentials

import (
	"embed"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var swapScript = redisx.Script{Name: "swap_credential", Confirmed: true}
