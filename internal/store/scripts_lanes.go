package store

import "github.com/duepost/duepost/internal/redisx"

var (
	configureLaneScript = redisx.Script{Name: "configure_lane"}
	explainWaitScript   = redisx.Script{Name: "explain_wait"}
	forgetLanesScript   = redisx.Script{Name: "forget_lanes"}
)
