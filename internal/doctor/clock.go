package doctor

import (
	"time"

	"github.com/duepost/duepost/signing"
)

const (
	noticeableSkew = 2 * time.Second
	brokenSkew     = signing.Leeway
)

// skew is the least by which another clock must be ahead of ours, if it showed
// theirs at some moment from asked to answered. So a slow answer is no skew.
func skew(theirs, asked, answered time.Time) time.Duration {
	return max(theirs.Sub(answered), 0) + min(theirs.Sub(asked), 0)
}

func judgeClock(check Check, ahead time.Duration, stake string) Finding {
	if ahead.Abs() < noticeableSkew {
		return check.ok("agrees with this machine's")
	}
	status, direction := Warning, "ahead of"
	if ahead.Abs() >= brokenSkew {
		status = Broken
	}
	if ahead < 0 {
		direction = "behind"
	}
	return check.found(status, "%s %s this machine's, and %s", ahead.Abs().Round(time.Second), direction, stake).
		fix("Keep both machines on network time, as with `timedatectl set-ntp true`.")
}
