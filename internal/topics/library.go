// Package topics keeps event topics: ordered records, and where each consumer group has read to.
package topics

import (
	"embed"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{"RECORD_OVERHEAD_BYTES": recordOverheadBytes, "MAX_TOPICS": maxTopics, "MAX_INSTANCES": maxInstances, "MAX_OFFSETS": maxOffsets}}

var (
	commitOffsetsScript = redisx.Script{Name: "commit_offsets"}
	confirmSentScript   = redisx.Script{Name: "confirm_sent"}
	consumeScript       = redisx.Script{Name: "consume"}
	fetchScript         = redisx.Script{Name: "fetch"}
	findOffsetScript    = redisx.Script{Name: "find_offset"}
	produceScript       = redisx.Script{Name: "produce", Confirmed: true}
	trimTopicScript     = redisx.Script{Name: "trim_topic"}
)

// Limits for each app.
const (
	maxTopics    = 1000
	maxInstances = 10_000
	maxOffsets   = 100_000
)

var (
	// ErrOutOfRange means that a topic does not hold an offset.
	ErrOutOfRange = errors.New("offset out of range")
	// ErrConflict means that a consumer is in no position to do what it asked.
	ErrConflict = errors.New("the consumer cannot do this")
)

var reasons = redisx.Reasons{
	"too-many-topics":    fmt.Errorf("%w: an app may have %d topics", redisx.ErrLimit, maxTopics),
	"too-many-consumers": fmt.Errorf("%w: an app may have %d consumer instances, and %d committed offsets", redisx.ErrLimit, maxInstances, maxOffsets),
}
