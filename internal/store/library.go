package store

import (
	"embed"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is the store's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{
	"MAX_QUEUES": message.MaxQueues, "DEFAULT_PERIOD_MS": int(message.DefaultFlowPeriod.Milliseconds()), "MAX_RUN_BYTES": message.MaxRunBytes,
	"MAX_TOPICS": maxTopics, "MAX_INSTANCES": maxInstances, "MAX_OFFSETS": maxOffsets,
}}
