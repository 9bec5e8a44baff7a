package apps

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Via is the way by which a caller came.
type Via string

// The ways to an operation.
const (
	ViaAPI     Via = "api"
	ViaConsole Via = "console"
	ViaCommand Via = "command"
)

// An app cannot read what was recorded under its name before the last of these.
const (
	AuditAppCreate = "app.create"
	AuditAppDelete = "app.delete"
)

// AuditEntry is something that a caller did, or several repeats of it.
type AuditEntry struct {
	// ID is its place in the stream. Repeats that are still being counted have none.
	ID      string `msgpack:"-"`
	App     string `msgpack:"app"`
	Token   string `msgpack:"token"`
	TokenID string `msgpack:"token_id"`
	Action  string `msgpack:"action"`
	Target  string `msgpack:"target"`
	IP      string `msgpack:"ip"`
	Via     Via    `msgpack:"via"`
	// At is in Unix milliseconds, by the store's clock.
	At int64 `msgpack:"at"`
	// Count is how many things a bulk operation affected.
	Count *int `msgpack:"count,omitempty"`
	// Unconfirmed means that the operation failed, and may have taken effect.
	Unconfirmed bool `msgpack:"unconfirmed,omitempty"`
	// Repeats is how many calls were folded into it. They ran from At to Until, and
	// the rest of the entry describes the first.
	Repeats int   `msgpack:"repeats,omitempty"`
	Until   int64 `msgpack:"until,omitempty"`
}

// Time is when it was done.
func (e AuditEntry) Time() time.Time { return time.UnixMilli(e.At) }

// Audit records an operation on the caller's app, unless *err says that it changed
// nothing. An operation defers it.
func (c *Caller) Audit(ctx context.Context, action, target string, err *error) {
	c.App.store.Audit(ctx, c, c.App.Name(), action, target, err)
}

// Audit is Caller.Audit for the admin or a command, who name the app that they act on.
func (s *Store) Audit(ctx context.Context, caller *Caller, app, action, target string, err *error) {
	if *err == nil || mayHaveActed(*err) {
		s.keepAudit(ctx, caller.auditWrite(app, action, target), *err)
	}
}

// AuditSecret records an operation on the caller's app that is about to reveal a
// secret, which it must not do if this fails.
func (c *Caller) AuditSecret(ctx context.Context, action, target string) error {
	return c.App.store.AuditSecret(ctx, c, c.App.Name(), action, target)
}

// AuditSecret is Caller.AuditSecret for the admin or a command.
func (s *Store) AuditSecret(ctx context.Context, caller *Caller, app, action, target string) error {
	return s.writeAudit(ctx, caller.auditWrite(app, action, target))
}

// mayHaveActed is false for a refusal.
func mayHaveActed(err error) bool {
	return errors.Is(err, redisx.ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (c *Caller) auditWrite(app, action, target string) *auditWrite {
	w := &auditWrite{Payer: c.Token.App, Allowance: AuditAllowance, made: time.Now(), Entry: AuditEntry{
		App: app, TokenID: c.Token.ID(), Action: action, Target: message.Summary(target), IP: c.IP, Via: ViaAPI,
	}}
	if c.App == nil {
		w.Payer, w.Allowance = serverName, adminAuditAllowance
	}
	return w
}
