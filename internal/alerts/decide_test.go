package alerts

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/notice"
)

// play looks every two seconds for a time, and counts the notices by state.
func play(length time.Duration, happen func(s *state, at time.Duration, now time.Time)) (*state, map[notice.State]int) {
	s, told := newState(), map[notice.State]int{}
	for at := time.Duration(0); at < length; at += lookEvery {
		now := time.Unix(1e9, 0).Add(at)
		happen(s, at, now)
		for _, r := range s.decide(now, 1) {
			told[r.state]++
		}
	}
	return s, told
}

func fail(s *state, subject, origin string, now time.Time) *tracked {
	t := s.track(incident{Key: subject, Kind: ofDeadLetters, Subject: subject, Origin: origin}, now)
	t.Count, t.Last, t.Cleared = t.Count+1, now, time.Time{}
	return t
}

func TestTroubleThatNeverPausesIsToldInTimeAndRemindedOfDaily(t *testing.T) {
	t.Parallel()
	always := func(s *state, _ time.Duration, now time.Time) { fail(s, "a", "o", now) }
	_, told := play(15*time.Second, always)
	assert.Equal(t, map[notice.State]int{notice.Firing: 1}, told)
	_, told = play(25*time.Hour, always)
	assert.Equal(t, map[notice.State]int{notice.Firing: 1, notice.Reminder: 1}, told)
}

func TestTroubleThatFlapsDoesNotFlood(t *testing.T) {
	t.Parallel()
	_, told := play(6*time.Hour, func(s *state, at time.Duration, now time.Time) {
		if at%(2*time.Minute) == 0 {
			fail(s, "a", "o", now).Cleared = now
		}
	})
	assert.Equal(t, map[notice.State]int{notice.Firing: 3, notice.Resolved: 2}, told)
}

func TestEverNewTroublesAreBoundedAndAllCounted(t *testing.T) {
	t.Parallel()
	s, told := play(10*time.Minute, func(s *state, at time.Duration, now time.Time) {
		fail(s, fmt.Sprint(at), fmt.Sprint(int(at/time.Minute)), now)
	})
	var total int64
	for _, trouble := range s.Troubles {
		total += trouble.Count
	}
	assert.EqualValues(t, 300, total)
	assert.Len(t, s.Troubles, maxPerEvent+1)
	assert.Equal(t, map[notice.State]int{notice.Firing: maxStarts}, told)
}
