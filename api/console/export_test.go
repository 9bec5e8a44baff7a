package console

import "time"

var (
	Actions      = actions
	AdminActions = appActions
	Span         = span
)

const AppliedAtOnce = appliedAtOnce

// These tests read one page, without the script that searches on, and must pass on a machine that stalls.
func init() { searchTime = 10 * time.Second }
