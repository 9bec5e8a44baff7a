package store

import "github.com/duepost/duepost/internal/redisx"

var (
	trimHistoryScript = redisx.Script{Name: "trim_history"}
)
