// Package webhooks sends an app's webhooks to its customers. It keeps the customers,
// their endpoints and the event types, and each delivery is a message of the engine's.
package webhooks

import (
	"embed"

	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}
