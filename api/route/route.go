// Package route is what the API's protocols share: who is calling, what they may
// do, reading their request within limits, and answering errors in one shape.
package route

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/tracing"
)

// TokenParameter carries the token for callers that cannot set a header.
const TokenParameter = "qstash_token"

// ErrHeld refuses a write on a node that is held.
var ErrHeld = Errorf(http.StatusServiceUnavailable, "this server is held, and answers only reads until it is started without --hold")

// Gate admits calls to handlers.
type Gate struct {
	Tokens        *admin.Registry
	Store         *apps.Store
	Guard         *guard.Guard
	EndpointGuard *guard.Guard
	MaxBodyBytes  int64
	// RateLimit is the requests a second that each token may make.
	RateLimit        int
	HistoryRetention time.Duration
	// HasAlertURL says that the server's own trouble is reported somewhere.
	HasAlertURL bool
	// IsHeld means that the node takes no writes.
	IsHeld bool
	Log    *slog.Logger

	meters      sync.Map // by token
	wrongTokens wrongTokens
	bodies      *budget.Bodies
	// databaseLogged is when a failure of the database was last logged, in Unix seconds.
	databaseLogged atomic.Int64
	makeBodies     sync.Once
}

// Call is a request, and the caller that operations are done for.
type Call struct {
	*gin.Context
	*apps.Caller

	gate   *Gate
	upload *upload
}

// Ctx is the request's context.
func (c *Call) Ctx() context.Context {
	return c.Request.Context()
}

// OK answers 200 with body as JSON.
func (c *Call) OK(body any) error {
	return c.Reply(http.StatusOK, body)
}

// Reply answers with body as JSON.
func (c *Call) Reply(status int, body any) error {
	c.JSON(status, body)
	return nil
}

// Done answers 200 with an empty object, unless err says that the work failed.
func (c *Call) Done(err error) error {
	if err != nil {
		return err
	}
	return c.OK(struct{}{})
}

// Handler answers a call, or returns the error to answer it with.
type Handler func(*Call) error

// Require runs handler for callers whose token has any of scopes, and whose call
// brings no query parameter and no body beyond inputs.
func (g *Gate) Require(scopes auth.Scope, handler Handler, inputs ...Input) gin.HandlerFunc {
	return func(c *gin.Context) {
		call, err := g.authenticate(c, scopes)
		g.answer(c, call, err, handler, inputs)
	}
}

// answer runs handler for a call, unless err says that it was not admitted.
func (g *Gate) answer(c *gin.Context, call *Call, err error, handler Handler, inputs []Input) {
	if err == nil {
		defer call.release()
		err = call.serve(handler, inputs)
	}
	if err != nil {
		call.reportDamage(err)
		g.fail(c, err)
	}
}

// Requiring is Require for many routes with the same scopes.
func (g *Gate) Requiring(scopes auth.Scope) func(Handler, ...Input) gin.HandlerFunc {
	return func(handler Handler, inputs ...Input) gin.HandlerFunc { return g.Require(scopes, handler, inputs...) }
}

// Open runs handler for anyone.
func (g *Gate) Open(handler Handler, inputs ...Input) gin.HandlerFunc {
	return func(c *gin.Context) {
		call := g.Anonymous(c)
		defer call.release()
		if err := call.serve(handler, inputs); err != nil {
			g.fail(c, err)
		}
	}
}

func (c *Call) serve(handler Handler, inputs []Input) error {
	if err := c.TakeOnly(inputs...); err != nil {
		return err
	}
	return handler(c)
}

func (g *Gate) authenticate(c *gin.Context, scopes auth.Scope) (*Call, error) {
	secret := presentedSecret(c)
	if secret == "" {
		return nil, Errorf(http.StatusUnauthorized, "no token: send the header Authorization: Bearer <token>")
	}
	token, err := g.Identify(c, secret)
	if err != nil {
		return nil, err
	}
	return g.Admit(c, token, scopes)
}

// Admit lets in a caller whose token is known, if that has any of scopes. Operations
// check again; checking here refuses a call before its body is read.
func (g *Gate) Admit(c *gin.Context, token *auth.Token, scopes auth.Scope) (*Call, error) {
	call := g.newCall(c, token)
	if err := call.Require(scopes); err != nil {
		return nil, err
	}
	if token.Can(auth.Admin) {
		return call, nil
	}
	var err error
	if call.App, err = g.Tokens.Served(call.Ctx(), token.App); err != nil {
		return nil, err
	}
	// A scraper's token has to belong to some app, but reports on them all.
	if err := call.App.Stopped(); err != nil && token.Scopes&scopes&auth.Metrics == 0 {
		return nil, err
	}
	return call, g.limitRate(call)
}

func (g *Gate) newCall(c *gin.Context, token *auth.Token) *Call {
	return &Call{Context: c, gate: g, Caller: &apps.Caller{
		Store: g.Store, Token: token, IP: c.ClientIP(), Via: viaOf(c), Trace: tracing.Carry(c.Request.Context()),
		Guard: g.Guard, EndpointGuard: g.EndpointGuard, MaxBodyBytes: g.MaxBodyBytes, HistoryRetention: g.HistoryRetention,
	}}
}

// viaOf takes the command line's word for what it is.
func viaOf(c *gin.Context) apps.Via {
	switch {
	case strings.HasPrefix(c.FullPath(), "/console"):
		return apps.ViaConsole
	case c.Request.UserAgent() == message.CommandUserAgent:
		return apps.ViaCommand
	}
	return apps.ViaAPI
}

// Anonymous returns a call that has no token and no app.
func (g *Gate) Anonymous(c *gin.Context) *Call {
	return &Call{Context: c, gate: g, Caller: &apps.Caller{Store: g.Store, IP: c.ClientIP()}}
}

// presentedSecret prefers the query's token: a webhook sender that uses it may
// have an Authorization header of its own, meant for the destination.
func presentedSecret(c *gin.Context) string {
	if c.Request.URL.RawQuery != "" {
		if secret := c.Query(TokenParameter); secret != "" {
			return strings.ReplaceAll(secret, " ", "+") // pasted into a URL unescaped
		}
	}
	scheme, secret, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}
