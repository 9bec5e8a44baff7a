package store

import "github.com/duepost/duepost/internal/redisx"

var (
	deleteDeadLettersScript = redisx.Script{Name: "delete_dead_letters"}
	retryDeadLettersScript  = redisx.Script{Name: "retry_dead_letters", Confirmed: true}
)
