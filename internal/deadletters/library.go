// Package deadletters lists, deletes and retries the messages that have run out of attempts.
package deadletters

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
	deleteDeadLettersScript = redisx.Script{Name: "delete_dead_letters"}
	retryDeadLettersScript  = redisx.Script{Name: "retry_dead_letters", Confirmed: true}
)
