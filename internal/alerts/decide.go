package alerts

import (
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/notice"
)

// These times are shortened by Options.Speed.
const (
	lookEvery = 2 * time.Second
	// slowLookEvery serves while nothing is about to be told, and the app is idle.
	slowLookEvery = 10 * time.Second
	// A first notice waits for a lull, so that a burst is one notice with its whole count, but not beyond maxGather.
	lull      = 4 * time.Second
	maxGather = 12 * time.Second
	// A trouble ends once its cause has been gone for settle, or four times as long for each return, up to maxSettle.
	settle    = 15 * time.Second
	maxSettle = time.Hour
	// quietEnd ends a trouble for which nothing shows either failure or recovery.
	quietEnd       = time.Hour
	endingsKeptFor = 6 * time.Hour
	remindEvery    = 24 * time.Hour
	// An event has at most maxStarts notices of new trouble in startsWindow. More trouble waits, and shares one.
	startsWindow = 15 * time.Minute
)

const (
	maxStarts  = 5
	maxEndings = 200
)

// speed divides the package's times.
type speed int

func (s speed) of(d time.Duration) time.Duration {
	return d / time.Duration(max(s, 1))
}

// decide returns what is to be told now, and notes that it has been.
func (s *state) decide(now time.Time, pace speed) (reports []report) {
	over := s.removeEnded(now, pace)
	for _, event := range Events {
		if list := over[event]; len(list) > 0 {
			reports = append(reports, report{notice.Resolved, sorted(list)})
		}
		untold := s.where(func(t *tracked) bool { return t.Event == event && !t.IsTold })
		told := s.where(func(t *tracked) bool { return t.Event == event && t.IsTold })
		switch {
		case s.mayStart(event, untold, now, pace):
			for _, t := range untold {
				t.IsTold = true
			}
			reports = append(reports, report{notice.Firing, untold})
			if s.Starts[event] = append(s.Starts[event], now); len(told) == 0 {
				s.LastTold[event] = now
			}
		case len(told) > 0 && now.Sub(s.LastTold[event]) >= pace.of(remindEvery):
			reports, s.LastTold[event] = append(reports, report{notice.Reminder, told}), now
		}
	}
	return reports
}

func (s *state) mayStart(event Event, untold []*tracked, now time.Time, pace speed) bool {
	s.Starts[event] = slices.DeleteFunc(s.Starts[event], func(at time.Time) bool { return now.Sub(at) >= pace.of(startsWindow) })
	if len(untold) == 0 || len(s.Starts[event]) >= maxStarts {
		return false
	}
	isGrowing := slices.ContainsFunc(untold, func(t *tracked) bool { return now.Sub(t.Last) < pace.of(lull) })
	return !isGrowing || now.Sub(untold[0].Since) >= pace.of(maxGather)
}

// removeEnded returns the ended troubles that were told. A condition that passed before
// it was told is forgotten, while an incident is always told first.
func (s *state) removeEnded(now time.Time, pace speed) map[Event][]*tracked {
	maps.DeleteFunc(s.Endings, func(_ string, e ending) bool { return now.Sub(e.At) >= pace.of(endingsKeptFor) })
	over := map[Event][]*tracked{}
	for key, t := range s.Troubles {
		switch {
		case t.Cleared.IsZero():
		case !t.IsTold && t.Kind.isCondition():
			delete(s.Troubles, key)
		case t.IsTold && now.Sub(t.Cleared) >= pace.of(min(settle<<(2*min(t.Returns, 8)), maxSettle)):
			delete(s.Troubles, key)
			if over[t.Event] = append(over[t.Event], t); len(s.Endings) < maxEndings {
				s.Endings[key] = ending{now, t.Returns}
			}
		}
	}
	return over
}

// firing returns what a new alert has missed.
func (s *state) firing() (reports []report) {
	for _, event := range Events {
		if told := s.where(func(t *tracked) bool { return t.Event == event && t.IsTold }); len(told) > 0 {
			reports = append(reports, report{notice.Firing, told})
		}
	}
	return reports
}
