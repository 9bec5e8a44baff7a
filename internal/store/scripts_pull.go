package store

import "github.com/duepost/duepost/internal/redisx"

var (
	receiveScript = redisx.Script{Name: "receive"}
)
