package cron

import "time"

// This file deals in two kinds of seconds. An instant is Unix time. A wall time
// is what the zone's clocks show, counted as if it were UTC: instant + offset.
// robfig/cron sees only wall times, since it loses and repeats runs, and can
// hang, when it crosses a clock change itself.

const (
	day      = 24 * 60 * 60
	allHours = 1<<24 - 1
	// searchYears is how far the library looks before it gives up.
	searchYears = 5
)

// Next returns the first run strictly after the given time, in UTC. There always
// is one, and it falls on a whole second.
func (s *Schedule) Next(after time.Time) time.Time {
	from := after.Unix() + 1
	var run int64
	switch {
	case s.interval > 0:
		run = from + (s.interval-from%s.interval)%s.interval
	case s.spec.Hour&allHours == allHours:
		run = s.nextInRealTime(from)
	default:
		run = s.firstReached(s.match(s.firstUnseen(from)))
	}
	return time.Unix(run, 0).UTC()
}

// match returns the first wall time that the fields allow, from wall on.
func (s *Schedule) match(wall int64) int64 {
	// One search is not enough: leap days can be eight years apart.
	for after := time.Unix(wall-1, 0).UTC(); ; after = after.AddDate(searchYears, 0, 0) {
		if next := s.search(after); !next.IsZero() {
			return next.Unix()
		}
	}
}

// nextInRealTime returns the first instant, from the given one on, at which the
// clocks show a matching time, whether or not they have shown it before.
func (s *Schedule) nextInRealTime(from int64) int64 {
	for {
		offset := s.zone.offset(from)
		run := s.match(from+offset) - offset
		horizon := min(run, from+day)
		if change, found := s.zone.change(from, horizon); found {
			from = change
			continue
		}
		if run == horizon {
			return run
		}
		// The offset may differ by then, so look again from nearby.
		from = max(horizon, run-2*day)
	}
}

// firstUnseen returns the first wall time that the clocks had not reached before
// instant. Just after a change, that is not the time they show.
func (s *Schedule) firstUnseen(instant int64) int64 {
	unseen := instant + s.zone.offset(instant-1)
	if change, found := s.zone.change(instant-day, instant); found {
		return max(unseen, change+s.zone.offset(change-1))
	}
	return unseen
}

// firstReached returns the first instant at which the clocks show wall or later:
// the first copy of a repeated time, or the end of the gap around a skipped one.
func (s *Schedule) firstReached(wall int64) int64 {
	earlier := wall - day // no zone is a day ahead of UTC
	instant := wall - s.zone.offset(earlier)
	if change, found := s.zone.change(earlier, instant); found {
		return max(change, wall-s.zone.offset(change))
	}
	return instant
}
