package watch

import (
	"time"

	"github.com/duepost/duepost/internal/notice"
)

// Pace holds the times that decide when a notice is sent.
type Pace struct {
	// Look is the wait between two looks.
	Look time.Duration
	// Settle is how long trouble must last to be reported, and be gone to be over.
	Settle time.Duration
	// Relapse takes the place of Settle for the end of trouble that came back within that time.
	Relapse time.Duration
	// Remind is the time between two notices of trouble that goes on.
	Remind time.Duration
	// Standby is how long a node that is cut off from the store leaves it to the lock's holder to say so.
	Standby time.Duration
}

var defaultPace = Pace{Look: time.Second, Settle: 6 * time.Second, Relapse: 15 * time.Minute, Remind: 24 * time.Hour, Standby: 5 * time.Minute}

// finding is what a check has found wrong. The zero one is nothing.
type finding struct {
	Summary string `json:"summary"`
	Count   int64  `json:"count,omitempty"`
	Example string `json:"example,omitempty"`
}

// trouble follows one event from look to look. Its exported fields outlive the node.
type trouble struct {
	Found finding `json:"found"`
	// Since is zero while nothing is wrong.
	Since time.Time `json:"since,omitzero"`
	// IsFiring holds from when it has lasted until its end has been told.
	IsFiring bool      `json:"firing,omitempty"`
	ToldAt   time.Time `json:"told,omitzero"`
	EndedAt  time.Time `json:"ended,omitzero"`

	clearSince time.Time
}

// see takes a look's finding. What has lasted is told even if it ends before a notice gets through.
func (t *trouble) see(found finding, now time.Time, settle time.Duration) {
	switch {
	case found != finding{}:
		if t.Since.IsZero() {
			t.Since = now
		}
		t.Found, t.clearSince = found, time.Time{}
		t.IsFiring = t.IsFiring || now.Sub(t.Since) >= settle
	case !t.IsFiring:
		t.Since = time.Time{}
	case t.clearSince.IsZero():
		t.clearSince = now
	}
}

// due returns the notice to send, or "".
func (t *trouble) due(now time.Time, pace Pace) notice.State {
	quiet := pace.Settle
	if t.Since.Sub(t.EndedAt) < pace.Relapse {
		quiet = pace.Relapse
	}
	switch isClear := !t.clearSince.IsZero(); {
	case !t.IsFiring:
	case t.ToldAt.IsZero():
		return notice.Firing
	case isClear && now.Sub(t.clearSince) >= quiet:
		return notice.Resolved
	case !isClear && now.Sub(t.ToldAt) >= pace.Remind:
		return notice.Reminder
	}
	return ""
}

func (t *trouble) told(state notice.State, now time.Time) {
	if t.ToldAt = now; state == notice.Resolved {
		*t = trouble{EndedAt: now}
	}
}
