package lanes

import (
	"time"

	"github.com/duepost/duepost/internal/message"
)

// FlowState is a flow-control key as it stands.
type FlowState struct {
	message.Flow

	Open, Waiting int
	Started       int // in the current period
	PeriodStart   time.Time

	Paused, ParallelismPinned, RatePinned bool
}

// Queue delivers its messages in order, Parallelism at a time.
type Queue struct {
	Name                 string
	Parallelism          int
	Paused               bool
	Lag                  int // unfinished messages
	CreatedAt, UpdatedAt time.Time
}
