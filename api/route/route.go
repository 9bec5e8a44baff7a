// Package route is what the API's protocols share: who is calling, what they may
// do, reading their request within limits, and answering errors in one shape.
package route

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/message"
)

// TokenParameter carries the token for callers that cannot set a header.
const TokenParameter = "qstash_token"

// Gate admits calls to handlers.
type Gate struct {
	Tokens       auth.Keyring
	Store        *apps.Store
	MaxBodyBytes int64
	// RateLimit is the requests a second that each token may make.
	RateLimit int
	Log       *slog.Logger

	meters     sync.Map // by token
	bodies     *budget.Bodies
	makeBodies sync.Once
}

// Call is an authenticated request. App is the only data it can reach.
type Call struct {
	*gin.Context
	Token *auth.Token
	App   *apps.App

	gate         *Gate
	upload       *upload
	redactionKey message.RedactionKey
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
		if err == nil {
			defer call.release()
			err = call.serve(handler, inputs)
		}
		if err != nil {
			call.reportDamage(err)
			g.fail(c, err)
		}
	}
}

// Requiring is Require for many routes with the same scopes.
func (g *Gate) Requiring(scopes auth.Scope) func(Handler, ...Input) gin.HandlerFunc {
	return func(handler Handler, inputs ...Input) gin.HandlerFunc { return g.Require(scopes, handler, inputs...) }
}

// Open runs handler for anyone. Its call has no token and no app.
func (g *Gate) Open(handler Handler, inputs ...Input) gin.HandlerFunc {
	return func(c *gin.Context) {
		call := &Call{Context: c, gate: g}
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
	token, known := g.Tokens.Lookup(secret)
	if !known {
		return nil, Errorf(http.StatusUnauthorized, "invalid token")
	}
	return g.Admit(c, token, scopes)
}

// Admit lets in a caller whose token is known, if that has any of scopes.
func (g *Gate) Admit(c *gin.Context, token *auth.Token, scopes auth.Scope) (*Call, error) {
	if token.Scopes&scopes == 0 {
		return nil, Errorf(http.StatusForbidden, "this token lacks the %s scope", wanted(scopes))
	}
	call := &Call{Context: c, Token: token, App: g.Store.App(token.App), gate: g}
	return call, g.limitRate(call)
}

// wanted is the scope to name to a caller that has none of those that would do.
func wanted(scopes auth.Scope) auth.Scope {
	return cmp.Or(scopes&^(auth.Hook|auth.Read), scopes)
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
