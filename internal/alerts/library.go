// Package alerts finds what is wrong in an app, and tells the app's alerts when that
// starts and ends.
package alerts

import (
	"embed"
	"fmt"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var (
	swapAlertScript    = redisx.Script{Name: "swap_alert", Confirmed: true}
	spendTestScript    = redisx.Script{Name: "spend_alert_test"}
	readSignsScript    = redisx.Script{Name: "read_trouble_signs"}
	swapTroublesScript = redisx.Script{Name: "swap_troubles"}
)

var reasons = redisx.Reasons{
	"too-many-alerts": fmt.Errorf("%w: an app may have %d alerts", redisx.ErrLimit, MaxAlerts),
	"too-many-tests":  ErrTooManyTests,
}

// ErrTooManyTests refuses a test notice that may be asked for again within a minute.
var ErrTooManyTests = fmt.Errorf("%w: an app may send %d test notices a minute", redisx.ErrLimit, MaxTestsPerMinute)
