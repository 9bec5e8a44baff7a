package schedules

import (
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// Plan is what a schedule's owner chose: when to publish, and what. Content
// with a Group and no URL fans out to the endpoints that the group has then.
type Plan struct {
	Cron    string          `msgpack:"c"`
	Content message.Content `msgpack:"m"`
	Delay   time.Duration   `msgpack:"d,omitempty"` // of each message, after its tick
	// SkipIfRunning drops a tick while a message of the one before is unfinished.
	SkipIfRunning bool `msgpack:"s,omitempty"`
	// Defaults are those that its group had when Content was made. They tell the
	// group's options from the schedule's own, even once the group has changed.
	Defaults http.Header `msgpack:"g,omitempty"`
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
	LastRun   []string  // ids of the messages of the last run, by a tick or by Run
	LastError string    // why the last tick published nothing
}
