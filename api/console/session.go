package console

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	sessionCookie = "duepost-session"
	linkLifetime  = time.Hour
)

// sessionsOf alone knows where sessions are stored.
func (c *console) sessionsOf(ctx context.Context, token *auth.Token) (apps.Sessions, error) {
	if token.Can(auth.Admin) {
		return c.Gate.Store.Server().Sessions(token.ID()), nil
	}
	app, err := c.Gate.Tokens.Served(ctx, token.App)
	return app.Sessions(token.ID()), err
}

// The cookie holds a token's ID and a session's secret. So it is of no use to
// the API, nor once the token is removed.
func (p *page) startSession(token *auth.Token, next string) {
	var secret string
	sessions, err := p.console.sessionsOf(p.Ctx(), token)
	if err == nil {
		secret, err = sessions.Start(p.Ctx())
	}
	if err != nil {
		p.showSignIn(p.explainSession("You could not be signed in", err))
		return
	}
	_ = p.endSession() // the one that this replaces, which must not keep anyone out
	p.setCookie(sessionCookie, token.ID()+"."+secret, apps.SessionLifetime)
	p.Redirect(http.StatusSeeOther, next)
}

// claimedSession reads the cookie, and checks only that this node has its token.
func (c *console) claimedSession(g *gin.Context) (token *auth.Token, secret string, ok bool) {
	cookie, _ := g.Cookie(sessionCookie) // none is as bad as a wrong one
	id, secret, _ := strings.Cut(cookie, ".")
	token, ok = c.Gate.Tokens.WithID(g.Request.Context(), id)
	return token, secret, ok
}

// sessionToken returns nil unless the browser is signed in.
func (c *console) sessionToken(g *gin.Context) (*auth.Token, error) {
	token, secret, ok := c.claimedSession(g)
	if !ok {
		return nil, nil
	}
	sessions, err := c.sessionsOf(g.Request.Context(), token)
	if err != nil {
		return nil, err
	}
	if live, err := sessions.Has(g.Request.Context(), secret); err != nil || !live {
		return nil, err
	}
	c.Gate.Tokens.NoteUse(token)
	return token, nil
}

func (p *page) endSession() error {
	token, secret, ok := p.console.claimedSession(p.Context)
	if !ok {
		return nil
	}
	sessions, err := p.console.sessionsOf(p.Ctx(), token)
	if err != nil {
		return err
	}
	// Closing the tab straight after the click must not keep the session alive.
	return sessions.End(context.WithoutCancel(p.Ctx()), secret)
}

// explainSession leaves out the API's advice on repeating a publish.
func (p *page) explainSession(outcome string, err error) (status int, text string) {
	status, text = p.Explain(err)
	if errors.Is(err, redisx.ErrUnavailable) {
		text = "the store is unavailable"
	}
	return status, outcome + ": " + text + ". Try again."
}

// setCookie removes the cookie if lifetime is negative. SameSite is Lax so that
// a link to a message, sent to a colleague, opens it.
func (p *page) setCookie(name, value string, lifetime time.Duration) {
	http.SetCookie(p.Writer, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: p.console.local(root), MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(p.console.BaseURL, "https:"),
	})
}

func (p *page) askToSignIn() {
	target := root + "/sign-in"
	if p.Request.Method == http.MethodGet && p.Request.URL.RequestURI() != root {
		target += "?next=" + url.QueryEscape(p.Here())
	}
	p.Redirect(http.StatusSeeOther, target)
}

func (p *page) showSignIn(status int, problem string) {
	p.Problem = problem
	p.render(status, "sign-in", "Sign in", p.console.local(p.Request.FormValue("next")))
}

func (c *console) showSignIn(g *gin.Context) {
	c.visitor(g).showSignIn(http.StatusOK, "")
}

func (c *console) signIn(g *gin.Context) {
	p := c.visitor(g)
	switch token, err := c.Gate.Identify(g, pastedSecret(g.PostForm("token"))); {
	case errors.Is(err, auth.ErrExpired):
		p.showSignIn(http.StatusUnauthorized, "That token has expired.")
	case err != nil:
		p.showSignIn(http.StatusUnauthorized, "This server has no such token.")
	case !token.Can(auth.Read) && !token.Can(auth.Admin):
		p.showSignIn(http.StatusForbidden, "The console needs a token with the read scope.")
	default:
		p.startSession(token, g.PostForm("next"))
	}
}

// pastedSecret also takes a whole line that `duepost dev` prints, and a whole entry of HTTP_TOKENS.
func pastedSecret(text string) string {
	text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "QSTASH_TOKEN="), "ADMIN_TOKEN=")
	if parts := strings.Split(text, ":"); len(parts) > 1 {
		return parts[1]
	}
	return text
}

func (c *console) signOut(g *gin.Context) {
	p := c.visitor(g)
	if err := p.endSession(); err != nil {
		// The cookie stays, as only it can say which session to end.
		p.showError(p.explainSession("You may still be signed in", err))
		return
	}
	p.setCookie(sessionCookie, "", -time.Second)
	p.askToSignIn()
}

// Links are one-time ways to sign in to this node. The zero value is ready to use.
type Links struct {
	byCode sync.Map
}

type link struct {
	token   *auth.Token
	expires time.Time
}

// New returns the path of a link that signs in with token.
func (l *Links) New(token *auth.Token) string {
	code := rand.Text()
	l.byCode.Store(code, link{token, time.Now().Add(linkLifetime)})
	return root + "/enter?code=" + code
}

func (c *console) enter(g *gin.Context) {
	p := c.visitor(g)
	if found, ok := c.Links.byCode.LoadAndDelete(g.Query("code")); ok && time.Now().Before(found.(link).expires) {
		p.startSession(found.(link).token, root)
	} else if token, _ := c.sessionToken(g); token != nil {
		p.Redirect(http.StatusSeeOther, root)
	} else {
		p.showSignIn(http.StatusUnauthorized, "That link has been used, or is over an hour old. Sign in with the token.")
	}
}
