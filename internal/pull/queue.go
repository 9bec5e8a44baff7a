package pull

import "time"

// Queue holds messages for consumers to fetch.
type Queue struct {
	Name                     string
	Ready, InFlight, Delayed int
	// OldestAge is how long the oldest unacknowledged message has been due.
	OldestAge time.Duration
}
