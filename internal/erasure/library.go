// Package erasure removes messages' content for good, from every place that has it.
package erasure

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
	eraseRecordsScript  = redisx.Script{Name: "erase_records"}
	eraseReplyScript    = redisx.Script{Name: "erase_reply"}
	rewriteStreamScript = redisx.Script{Name: "rewrite_stream"}
)
