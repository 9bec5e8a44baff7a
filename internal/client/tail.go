package client

import (
	"context"
	"net/url"
	"slices"
	"strconv"
)

// Tail reads the end of the log, and then what is added to it, each entry once.
// It goes by the log's own times, so this machine's clock plays no part.
type Tail struct {
	client *Client
	filter url.Values

	// Entries share milliseconds, so a place in the log is a time and the
	// number of matches at that time that are already behind us.
	time   int64
	passed int
}

// Tail returns up to count of the latest matches, oldest first, and a Tail that
// goes on after them. The Tail takes no notice of the filter's dates.
func (c *Client) Tail(ctx context.Context, filter url.Values, count int) ([]Log, *Tail, error) {
	end, err := c.endOfLog(ctx)
	if err != nil {
		return nil, nil, err
	}
	tail := &Tail{client: c, filter: filter, time: end}
	var latest []Log
	for log, err := range c.Logs(ctx, with(url.Values{"toDate": milli(end), "count": {strconv.Itoa(count + 1)}}, filter)) {
		if err != nil {
			return nil, nil, err
		}
		if log.Time == end {
			tail.passed++
		}
		if len(latest) < count {
			latest = append(latest, log)
		} else if log.Time < end {
			break
		}
	}
	slices.Reverse(latest)
	return latest, tail, nil
}

// Read gives show the matches that are new. After a failure to read, calling it
// again loses and repeats nothing.
func (t *Tail) Read(ctx context.Context, show func(Log) error) error {
	end, err := t.client.endOfLog(ctx)
	if err != nil {
		return err
	}
	start, repeats := t.time, t.passed
	span := url.Values{"fromDate": milli(start), "toDate": milli(end), "order": {"earliestFirst"}}
	for log, err := range t.client.Logs(ctx, with(t.filter, span)) {
		if err != nil {
			return err
		}
		if log.Time == start && repeats > 0 {
			repeats--
			continue
		}
		t.advance(log.Time)
		t.passed++
		if err := show(log); err != nil {
			return err
		}
	}
	t.advance(end) // or a rare filter would search the same entries again and again
	return nil
}

func (t *Tail) advance(time int64) {
	if time > t.time {
		t.time, t.passed = time, 0
	}
}

// endOfLog returns the time of the latest entry of any kind, or 0.
func (c *Client) endOfLog(ctx context.Context) (int64, error) {
	for log, err := range c.Logs(ctx, url.Values{"count": {"1"}}) {
		return log.Time, err
	}
	return 0, nil
}

func milli(time int64) []string { return []string{strconv.FormatInt(time, 10)} }
