package message

import "time"

// Plan is what a schedule's owner chose: when to publish, and what.
type Plan struct {
	Cron    string        `msgpack:"c"`
	Content Content       `msgpack:"m"`
	Delay   time.Duration `msgpack:"d,omitempty"` // of each message, after its tick
}

// Schedule is a stored Plan and how its ticks have gone.
type Schedule struct {
	Plan

	ID        string
	Version   string // changes whenever the plan is replaced
	CreatedAt time.Time
	Paused    bool
	NextTick  time.Time // zero while paused
	LastTick  time.Time // zero before the first
	LastRun   []string  // ids of the messages that the last tick published
	LastError string    // why the last tick published nothing
}
