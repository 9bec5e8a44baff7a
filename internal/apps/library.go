// Package apps knows which apps exist in the store, and what each has of its own: its
// keyspace, its signing keys and its share of the memory.
package apps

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
	bindDatabaseScript  = redisx.Script{Name: "bind_database"}
	endSessionScript    = redisx.Script{Name: "end_session", Confirmed: true}
	eraseAppScript      = redisx.Script{Name: "erase_app", Confirmed: true}
	grantMessagesScript = redisx.Script{Name: "grant_messages"}
	hasSessionScript    = redisx.Script{Name: "has_session"}
	probeScript         = redisx.Script{Name: "probe"}
	readKeysScript      = redisx.Script{Name: "read_keys"}
	replaceKeysScript   = redisx.Script{Name: "replace_keys"}
	rotateKeysScript    = redisx.Script{Name: "rotate_keys", Confirmed: true}
	setFormatScript     = redisx.Script{Name: "set_format"}
	setUpAppScript      = redisx.Script{Name: "set_up_app"}
	startSessionScript  = redisx.Script{Name: "start_session"}
)
