package console

var (
	Actions      = actions
	AdminActions = appActions
	Span         = span
)

const AppliedAtOnce = appliedAtOnce
