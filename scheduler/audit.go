package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

const auditExpiryInterval = time.Hour

// runAudit moves the audit log to the database, and expires it there, until ctx ends.
func (s *Scheduler) runAudit(ctx context.Context) {
	var nextExpiry time.Time
	for wait := time.Duration(0); s.Store.Database() != nil && loop.Sleep(ctx, wait); {
		more, err := s.Store.MoveAudit(ctx)
		if err == nil && !more && time.Now().After(nextExpiry) {
			if more, err = s.Store.ExpireAudit(ctx); err == nil && !more {
				nextExpiry = time.Now().Add(auditExpiryInterval)
			}
		}
		s.outage.note("audit", err)
		if wait = max(s.CopyDelay, loop.Poll); more && err == nil {
			wait = 0
		}
	}
}
