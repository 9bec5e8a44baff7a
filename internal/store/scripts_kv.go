package store

import "github.com/duepost/duepost/internal/redisx"

var (
	readValuesScript  = redisx.Script{Name: "read_values"}
	runOnCacheScript  = redisx.Script{Name: "run_on_cache"}
	scanValuesScript  = redisx.Script{Name: "scan_values"}
	writeValuesScript = redisx.Script{Name: "write_values", Confirmed: true}
)
