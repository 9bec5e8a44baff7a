package kv

import (
	"embed"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{
	"KEY_OVERHEAD_BYTES": keyOverheadBytes, "MAX_NAME_BYTES": MaxNameBytes, "MAX_VALUE_BYTES": MaxValueBytes,
	"MAX_REPLY_ELEMENTS": MaxReplyElements, "MAX_STEPS": MaxSteps, "MAX_ADDED_BYTES": MaxAddedBytes,
}}

var (
	exportValuesScript = redisx.Script{Name: "export_values"}
	readValuesScript   = redisx.Script{Name: "read_values"}
	runOnCacheScript   = redisx.Script{Name: "run_on_cache"}
	scanValuesScript   = redisx.Script{Name: "scan_values"}
	writeValuesScript  = redisx.Script{Name: "write_values", Confirmed: true}
)
