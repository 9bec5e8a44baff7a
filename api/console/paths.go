package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/gin-gonic/gin"
)

// root is where a node serves the console. A browser sees it under the path of BaseURL.
const root = "/console"

func pathOf(baseURL string) string {
	base, _ := url.Parse(baseURL) // checked at start
	return base.EscapedPath()
}

// local returns the browser's path to a page of the console, whatever it is
// given. It takes a path as the browser has it, or as the node does.
func (c *console) local(target string) string {
	if rest, ok := strings.CutPrefix(target, c.prefix); ok && inConsole(rest) {
		return target
	}
	if inConsole(target) {
		return c.prefix + target
	}
	return c.prefix + root
}

func inConsole(target string) bool {
	// Decoded, since a browser takes %2e%2e for two dots, and a backslash for a slash.
	parsed, err := url.Parse(target)
	return err == nil && strings.HasPrefix(target, root) && !strings.Contains(parsed.Path, `\`) && underRoot(path.Clean(parsed.Path))
}

// Path is Here without its query.
func (p *page) Path() string {
	return p.console.prefix + p.Request.URL.EscapedPath()
}

// Redirect replaces gin's, so that no page can lead out of the console or lose the prefix.
func (p *page) Redirect(status int, target string) {
	p.Context.Redirect(status, p.console.local(target))
}

// AlsoUnderPrefix serves the console at the paths that its links have, for an
// operator who reaches the node without the proxy, as through a forwarded port.
// What a proxy has forwarded is left alone, or this would be a way round its rules.
func AlsoUnderPrefix(baseURL string, next http.Handler) http.Handler {
	base, _ := url.Parse(baseURL) // checked at start
	if base.Path == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.Path, base.Path); ok && underRoot(rest) && r.Header.Get("X-Forwarded-For") == "" {
			r.URL.Path, r.URL.RawPath = rest, strings.TrimPrefix(r.URL.RawPath, base.EscapedPath())
		}
		next.ServeHTTP(w, r)
	})
}

func underRoot(path string) bool {
	return strings.HasPrefix(path+"/", root+"/")
}

// Fallback answers a request that no route takes, if that is meant for the
// console or comes from a browser, and reports whether it has.
type Fallback func(g *gin.Context, status int) bool

func (c *console) fallback(g *gin.Context, status int) bool {
	if !underRoot(g.Request.URL.Path) && !strings.Contains(g.GetHeader("Accept"), "text/html") {
		return false
	}
	switch c.protect(g); {
	case g.IsAborted():
	case g.Request.URL.Path == "/":
		c.visitor(g).Redirect(http.StatusFound, root)
	default:
		c.visitor(g).showError(status, "There is no page at this address.")
	}
	return true
}
