package console

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"

	"github.com/duepost/duepost/internal/auth"
)

const (
	sessionCookie   = "duepost-session"
	sessionLifetime = 7 * 24 * time.Hour
	linkLifetime    = time.Hour
)

// A session names its token and is signed with that token's secret. So any node
// can check it, it is of no use to the API, and it ends when the token is removed.
func (p *page) startSession(token *auth.Token, next string) {
	claims := jwt.RegisteredClaims{Subject: token.ID(), ExpiresAt: jwt.NewNumericDate(time.Now().Add(sessionLifetime))}
	session, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(token.Secret())) // fails only for a key of another type
	p.setCookie(sessionCookie, session, sessionLifetime)
	p.Redirect(http.StatusSeeOther, next)
}

// sessionToken returns nil unless the browser is signed in.
func (c *console) sessionToken(g *gin.Context) (token *auth.Token, _ error) {
	session, _ := g.Cookie(sessionCookie) // none is as bad as a wrong one
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(session, &claims, func(*jwt.Token) (any, error) {
		var known bool
		if token, known = c.Gate.Tokens.WithID(claims.Subject); !known {
			return nil, jwt.ErrTokenInvalidSubject
		}
		return []byte(token.Secret()), nil
	}, jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	if err != nil {
		return nil, nil
	}
	return token, nil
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
	switch token, known := c.Gate.Tokens.Lookup(pastedSecret(g.PostForm("token"))); {
	case !known:
		p.showSignIn(http.StatusUnauthorized, "This server has no such token.")
	case !token.Can(auth.Read):
		p.showSignIn(http.StatusForbidden, "The console needs a token with the read scope.")
	default:
		p.startSession(token, g.PostForm("next"))
	}
}

// pastedSecret also takes the whole line that `duepost dev` prints, and a whole entry of HTTP_TOKENS.
func pastedSecret(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "QSTASH_TOKEN=")
	if parts := strings.Split(text, ":"); len(parts) > 1 {
		return parts[1]
	}
	return text
}

func (c *console) signOut(g *gin.Context) {
	p := c.visitor(g)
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
