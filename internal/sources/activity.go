package sources

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// Counts say what became of requests. An event is one of Stored, Duplicates and Unmatched.
type Counts struct {
	Stored, Duplicates, Unmatched int64
	// Refused are the requests that got no 2xx.
	Refused int64
	// RouteErrors are the times that a route's condition failed, which made its event a dead letter.
	RouteErrors int64
}

// Activity is what a source has seen since it was made.
type Activity struct {
	Counts
	// LastEventAt is zero until an event has been verified and acknowledged.
	LastEventAt time.Time
	// Both lists have the latest causes, newest first. Saving the source clears RouteProblems.
	Refusals, RouteProblems []Problem
}

// Problem is one cause of refusals, or of a route's errors. Its times are Unix milliseconds.
type Problem struct {
	Cause string `msgpack:"cause"`
	// Status and IP are a refusal's: what its sender was answered, and who that last was.
	Status int    `msgpack:"status,omitempty"`
	IP     string `msgpack:"ip,omitempty"`
	// Route counts from 1.
	Route   int   `msgpack:"route,omitempty"`
	Count   int64 `msgpack:"count"`
	FirstAt int64 `msgpack:"first,omitempty"`
	LastAt  int64 `msgpack:"last,omitempty"`
}

// GetActivity is ReadActivity for a caller.
func GetActivity(ctx context.Context, caller *apps.Caller, name string) (*Activity, error) {
	if _, err := Get(ctx, caller, name); err != nil {
		return nil, err
	}
	return ReadActivity(ctx, caller.App, name)
}

// ReadActivity returns a source's activity. See lua/lib/source_activity.lua.
func ReadActivity(ctx context.Context, app *apps.App, name string) (*Activity, error) {
	fields, err := app.ReadHash(ctx, "source-activity:"+name)
	activity := &Activity{Counts: countsOf(fields)}
	if at := number(fields["last_event"]); at > 0 {
		activity.LastEventAt = time.UnixMilli(at)
	}
	for field, list := range map[string]*[]Problem{"refusals": &activity.Refusals, "failures": &activity.RouteProblems} {
		if packed := fields[field]; packed != "" && !app.Readable("the activity of source", name, packed, list) {
			*list = nil
		}
	}
	return activity, err
}

// Totals returns the counts of all the sources that the app has ever had.
func Totals(ctx context.Context, app *apps.App) (Counts, error) {
	fields, err := app.ReadHash(ctx, "source-totals")
	return countsOf(fields), err
}

func countsOf(fields map[string]string) Counts {
	return Counts{number(fields["stored"]), number(fields["duplicates"]), number(fields["unmatched"]), number(fields["refused"]), number(fields["route_errors"])}
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// refusalGather lets a flood of forged requests share few writes.
const refusalGather = 100 * time.Millisecond

// refused is an item of lua/note_refusals.lua.
type refused struct {
	Source  string  `msgpack:"source"`
	Problem Problem `msgpack:"problem"`
}

var refusals = apps.Local[*batch.Group[refused, struct{}]]{New: func(a *apps.App) *batch.Group[refused, struct{}] {
	return batch.NewGroup(redisx.ScriptLimit, refusalGather, func(items []refused) ([]struct{}, error) {
		return make([]struct{}, len(items)), a.RunRejectable(context.Background(), noteRefusalsScript, folded(items), nil)
	})
}}

func folded(items []refused) (distinct []refused) {
	for _, item := range items {
		i := slices.IndexFunc(distinct, func(other refused) bool {
			return other.Source == item.Source && other.Problem.Cause == item.Problem.Cause
		})
		if i < 0 {
			distinct = append(distinct, item)
		} else {
			item.Problem.Count += distinct[i].Problem.Count
			distinct[i] = item
		}
	}
	return distinct
}

// NoteRefusal adds a refused request to the source's activity, if the store takes it in good time.
func (s *Source) NoteRefusal(ctx context.Context, caller *apps.Caller, status int, cause string) {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	cause = message.Summary(message.Redaction{Events: []string{s.Key}}.RedactText(cause))
	// The sender is refused either way.
	_, _ = refusals.Of(caller.App).Do(ctx, refused{s.Name, Problem{Cause: cause, Status: status, IP: caller.IP, Count: 1}}, batch.Size{Count: 1})
}
