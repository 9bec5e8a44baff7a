package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Schedule is a schedule as duepost and QStash both show it.
type Schedule struct {
	ID          string `json:"scheduleId"`
	Cron        string
	CronWarning string
	Destination string
	IsPaused    bool
	QueueName   string

	Method               string
	Header               http.Header
	Body                 string
	BodyBase64           []byte // in place of a Body that is not text
	Retries              *int
	RetryDelayExpression string
	Delay, Timeout       int64 // seconds
	Label                string
	Labels               []string
	SkipIfRunning        bool

	Callback, FailureCallback             string
	CallbackHeader, FailureCallbackHeader http.Header

	FlowControlKey    string
	Parallelism, Rate int
	Period            int64 // seconds

	LastScheduleTime, NextScheduleTime int64 // Unix milliseconds
	LastScheduleStates                 map[string]string
	Error                              string

	// Raw is the schedule as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (s *Schedule) UnmarshalJSON(data []byte) error {
	type fields Schedule
	return decodeKeeping(data, (*fields)(s), &s.Raw)
}

// Payload returns the body, whichever way it was spelt.
func (s *Schedule) Payload() []byte { return append([]byte(s.Body), s.BodyBase64...) }

// Schedules returns every schedule.
func (c *Client) Schedules(ctx context.Context) (schedules []Schedule, err error) {
	err = c.call(ctx, http.MethodGet, "/v2/schedules", nil, &schedules)
	return schedules, err
}

// SchedulesMatching yields the schedules that filter selects, ordered by id. It asks for
// pages, so that a server that ignores filters, and has no pages, causes an error.
func (c *Client) SchedulesMatching(ctx context.Context, filter url.Values) iter.Seq2[Schedule, error] {
	return pages[Schedule](ctx, c, "/v2/schedules", with(filter, url.Values{"count": {"1000"}}))
}

// Schedule returns one schedule.
func (c *Client) Schedule(ctx context.Context, id string) (schedule Schedule, err error) {
	err = c.callNamed(ctx, http.MethodGet, "/v2/schedules/%s", id, nil, &schedule)
	return schedule, err
}

// HasSchedule reports whether there is a schedule with an id.
func (c *Client) HasSchedule(ctx context.Context, id string) (bool, error) {
	return c.has(ctx, "/v2/schedules/%s", id)
}

// PutSchedule creates or replaces the schedule that m's options describe, and
// returns its id.
func (c *Client) PutSchedule(ctx context.Context, m Message) (string, error) {
	if m.Queue != "" {
		m.Options = m.Options.Clone()
		m.Options.Set("Upstash-Queue-Name", m.Queue)
	}
	var answer struct{ ScheduleID string }
	err := c.submit(ctx, "/v2/schedules", m, &answer)
	return answer.ScheduleID, err
}

// PauseSchedule stops a schedule's ticks.
func (c *Client) PauseSchedule(ctx context.Context, id string) error {
	return c.callNamed(ctx, http.MethodPatch, "/v2/schedules/%s/pause", id, nil, nil)
}

// ResumeSchedule lets a schedule fire from its next tick.
func (c *Client) ResumeSchedule(ctx context.Context, id string) error {
	return c.callNamed(ctx, http.MethodPatch, "/v2/schedules/%s/resume", id, nil, nil)
}

// RunSchedule publishes a schedule's messages now, and leaves its ticks as they are.
func (c *Client) RunSchedule(ctx context.Context, id string) error {
	return c.callNamed(ctx, http.MethodPost, "/v1/schedules/%s/run", id, nil, nil)
}

// DeleteSchedule removes a schedule, if it exists.
func (c *Client) DeleteSchedule(ctx context.Context, id string) error {
	return c.callNamed(ctx, http.MethodDelete, "/v2/schedules/%s", id, nil, nil)
}

// IsDuepost tells duepost from QStash by a route that only duepost has.
func (c *Client) IsDuepost(ctx context.Context) (bool, error) {
	return found(c.call(ctx, http.MethodGet, "/v1/cron/preview?cron=@daily", nil, nil))
}
