package message

import "time"

// Flow limits all the messages that share its Key. A zero limit is no limit.
type Flow struct {
	Key         string        `msgpack:"k"`
	Parallelism int           `msgpack:"p,omitempty"` // open requests
	Rate        int           `msgpack:"r,omitempty"` // starts in each Period
	Period      time.Duration `msgpack:"d"`
}

// FlowKey is the content's flow-control key, or "" if it has none.
func (c *Content) FlowKey() string {
	if c.Flow == nil {
		return ""
	}
	return c.Flow.Key
}

// FlowState is a flow-control key as it stands.
type FlowState struct {
	Flow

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

// PullQueue holds messages for consumers to fetch.
type PullQueue struct {
	Name                     string
	Ready, InFlight, Delayed int
	// OldestAge is how long the oldest unacknowledged message has been due.
	OldestAge time.Duration
}
