package apps

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/auth"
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

// AuditPortalOpen is the making of a link to the portal, which an app may do for every page view.
const AuditPortalOpen = "portal.open"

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
	if c.isToAudit(*err) {
		c.App.store.Audit(ctx, c, c.App.Name(), action, target, err)
	}
}

// Audit is Caller.Audit for the admin or a command, who name the app that they act on.
func (s *Store) Audit(ctx context.Context, caller *Caller, app, action, target string, err *error) {
	if caller.isToAudit(*err) {
		s.keepAudit(ctx, caller.auditWrite(app, action, target), *err)
	}
}

// AuditBulk does work on many things, and records it as one entry, with the count
// that it returns. The operations that work calls record nothing themselves.
func (c *Caller) AuditBulk(ctx context.Context, action string, selection message.Selection, work func() (int, error)) (int, error) {
	c.inBulk = true
	count, err := work()
	c.inBulk = false
	if err == nil || count > 0 || mayHaveActed(err) {
		w := c.auditWrite(c.App.Name(), action, selection.String())
		w.Entry.Count = &count
		c.App.store.keepAudit(ctx, w, err)
	}
	return count, err
}

// CommandCaller returns the caller for a command that opens the store itself. It
// has no token, and goes by the name of the user who runs it.
func (s *Store) CommandCaller() *Caller {
	name := "uid " + strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return &Caller{Store: s, Token: &auth.Token{Name: name, Scopes: auth.Admin}, Via: ViaCommand}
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

func (c *Caller) isToAudit(outcome error) bool {
	return !c.inBulk && (outcome == nil || mayHaveActed(outcome))
}

// mayHaveActed is false for a refusal.
func mayHaveActed(err error) bool {
	return errors.Is(err, redisx.ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (c *Caller) auditWrite(app, action, target string) *auditWrite {
	if !isAuditAction(action) {
		panic("the audit action " + action + " is missing from auditActions, so no filter could find it")
	}
	if c.Token.ID() != "" && c.HoldsToken(target) {
		target = "(withheld, as it holds the token)"
	}
	w := &auditWrite{Payer: c.Token.App, Allowance: AuditAllowance, made: time.Now(), Entry: AuditEntry{
		App: app, Token: c.Token.Name, TokenID: c.Token.ID(), Action: action, Target: message.Summary(target), IP: c.IP, Via: cmp.Or(c.Via, ViaAPI),
	}}
	if c.App == nil {
		w.Payer, w.Allowance = serverName, adminAuditAllowance
	} else if c.Token.ForPortal || action == AuditPortalOpen {
		w.Payer += " portal" // what customers bring about must not fold the app's own entries
	}
	return w
}
