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
