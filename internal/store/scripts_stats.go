package store

import "github.com/duepost/duepost/internal/redisx"

var (
	readBacklogScript = redisx.Script{Name: "read_backlog"}
)
