package console

var (
	Actions = actions
	Span    = span
)

const AppliedAtOnce = appliedAtOnce
