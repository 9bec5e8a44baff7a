package message

import "time"

// Day is 24 hours.
const Day = 24 * time.Hour

// Defaults for what a publisher leaves unsaid.
const (
	DefaultRetries     = 3
	DefaultTimeout     = 15 * time.Minute
	DefaultFlowPeriod  = time.Second
	DefaultDedupWindow = 10 * time.Minute
)

// Limits on what a publisher may ask for.
const (
	MaxRetries     = 100
	MaxTimeout     = 12 * time.Hour
	MaxDelay       = 3653 * Day // ten years, leap days included
	MaxHeaderBytes = 32 << 10
	MaxNameLength  = 256
	MaxKeyLength   = 1024
	MaxLabels      = 32
	MaxDedupWindow = 90 * Day
	MaxFlowPeriod  = 7 * Day
	MaxLaneLimit   = 1_000_000_000 // of a parallelism or a rate

	MaxMessagesPerRequest = 10_000 // after fan-out
	MaxEndpoints          = 2000
	MaxGroups             = 10_000
	MaxQueues             = 100_000 // and as many pull queues
	MaxSchedules          = 100_000
)
