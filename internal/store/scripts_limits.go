package store

import "github.com/duepost/duepost/internal/redisx"

var (
	lockScript          = redisx.Script{Name: "lock"}
	spendRateScript     = redisx.Script{Name: "spend_rate"}
	confirmedLockScript = redisx.Script{Name: "lock", Confirmed: true}
)
