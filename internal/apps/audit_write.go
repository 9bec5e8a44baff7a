package apps

import (
	"context"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

// The audit log is bounded by how fast it may grow and how long it keeps an entry.
// A bound on its length would let a flood push entries out.
const (
	AuditRetention = 90 * 24 * time.Hour
	// AuditAllowance is the entries that an app gets each day before its repeats are folded.
	AuditAllowance      = 1000
	adminAuditAllowance = 100_000
	// AuditFirsts is how many of one action by one token are never folded, each day.
	AuditFirsts = 10
	// auditFoldPeriod is the most time that one folded entry covers.
	auditFoldPeriod = time.Hour

	// maxUnwrittenAudits is what a node holds for one app while the store is away.
	maxUnwrittenAudits = 1000
	auditRetryWait     = 500 * time.Millisecond
)

var (
	writeAuditScript  = redisx.Script{Name: "write_audit"}
	settleAuditScript = redisx.Script{Name: "settle_audit"}
)

// auditLimits are the bounds as lua/lib/audit.lua takes them.
var auditLimits = map[string]int64{
	"retention": AuditRetention.Milliseconds(), "period": auditFoldPeriod.Milliseconds(), "firsts": AuditFirsts,
}

// auditWrite is an entry on its way to the store.
type auditWrite struct {
	Entry AuditEntry `msgpack:"entry"`
	// Payer is whose allowance it is taken from.
	Payer     string `msgpack:"payer"`
	Allowance int    `msgpack:"allowance"`

	made time.Time
}

func (s *Store) writeAudit(ctx context.Context, w *auditWrite) error {
	input := map[string]any{"write": w, "age": time.Since(w.made).Milliseconds(), "limits": auditLimits}
	switch w.Entry.Action {
	case AuditAppCreate:
		input["hide_earlier"] = 0
	case AuditAppDelete:
		input["hide_earlier"] = 1
	}
	return s.server.RunScript(ctx, writeAuditScript, input, nil)
}

// unwrittenAudits are the entries that wait for the store, oldest first.
type unwrittenAudits struct {
	mu      sync.Mutex
	writes  []*auditWrite
	byPayer map[string]int
	// stop and stopped belong to the goroutine that runs while there are any.
	stop    context.CancelFunc
	stopped chan struct{}
}

var unwritten Shared[unwrittenAudits]

// keepAudit writes the entry of an operation that has ended, now or as soon as it can.
func (s *Store) keepAudit(ctx context.Context, w *auditWrite, failure error) {
	w.Entry.Unconfirmed = mayHaveActed(failure)
	u := unwritten.Of(s)
	u.mu.Lock()
	isBehind := len(u.writes) > 0
	u.mu.Unlock()
	// A caller does not wait a second time for a store that is away.
	if !isBehind && !w.Entry.Unconfirmed && s.writeAudit(context.WithoutCancel(ctx), w) == nil {
		return
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byPayer[w.Payer] >= maxUnwrittenAudits {
		s.logAudit("an audit entry is only in this log, as too many wait for the store", w)
		return
	}
	s.logAudit("an audit entry is not in the store yet, and will be retried", w)
	if len(u.writes) == 0 {
		ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
		u.byPayer, u.stop, u.stopped = map[string]int{}, stop, make(chan struct{})
		go s.retryAudits(ctx, u, w, u.stopped)
	}
	u.writes = append(u.writes, w)
	u.byPayer[w.Payer]++
}

// retryAudits writes entries until none is left. Once ctx has ended, it gives up at the first failure.
func (s *Store) retryAudits(ctx context.Context, u *unwrittenAudits, next *auditWrite, stopped chan<- struct{}) {
	defer close(stopped)
	for next != nil {
		switch {
		case s.writeAudit(context.WithoutCancel(ctx), next) == nil:
			next = u.advance()
		case ctx.Err() != nil:
			s.log.Error("stopping with audit entries that are only in this log")
			return
		default:
			loop.Sleep(ctx, auditRetryWait)
		}
	}
}

// advance drops the oldest entry, and returns the one after it, if any.
func (u *unwrittenAudits) advance() *auditWrite {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.byPayer[u.writes[0].Payer]--
	if u.writes = u.writes[1:]; len(u.writes) == 0 {
		u.stop()
		return nil
	}
	return u.writes[0]
}

// finishAudits gives the entries that wait for the store a last try.
func (s *Store) finishAudits() {
	u := unwritten.Of(s)
	u.mu.Lock()
	stop, stopped := u.stop, u.stopped
	u.mu.Unlock()
	if stop != nil {
		stop()
		<-stopped
	}
}

func (s *Store) logAudit(text string, w *auditWrite) {
	e := &w.Entry
	fields := []any{"app", e.App, "token", e.Token, "token_id", e.TokenID, "action", e.Action, "target", e.Target, "ip", e.IP, "via", e.Via, "unconfirmed", e.Unconfirmed}
	if e.Count != nil {
		fields = append(fields, "count", *e.Count)
	}
	s.log.Warn(text, fields...)
}
