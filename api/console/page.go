package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	rowsPerPage  = 50
	maxFormBytes = 1 << 20

	noteCookie    = "duepost-note"
	problemCookie = "duepost-problem"
)

// searchTime bounds a page's search. The page then offers to search on.
var searchTime = 60 * time.Millisecond

// formPages are left as they were sent. Every other page is live.
var formPages = []string{"alert-form", "bulk", "credential-form", "keys", "portal-link", "schedule-form", "send", "sign-in", "source-form", "token", "token-form"}

//go:embed templates
var templateFiles embed.FS

// parseTemplates gives templates publicRoot as {{root}}, with which every link starts.
func parseTemplates(publicRoot string) map[string]*template.Template {
	links := template.FuncMap{"root": func() string { return publicRoot }}
	shared := template.Must(template.New("").Funcs(formats).Funcs(zoneFormats(time.UTC)).Funcs(links).ParseFS(templateFiles, "templates/shared/*.html"))
	files, _ := fs.Glob(templateFiles, "templates/*.html") // fails only for a bad pattern
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(templateFiles, file))
	}
	return pages
}

// page is one request to the console, and what its template is given.
type page struct {
	*route.Call
	console *console

	Title         string
	Note, Problem string
	Data          any
	// Live means that the script keeps the page up to date.
	Live bool

	// next is where an action leads, if not back.
	next string
}

// visitor returns the page of someone who is not known to be signed in.
func (c *console) visitor(g *gin.Context) *page {
	return &page{Call: c.Gate.Anonymous(g), console: c}
}

func (p *page) show(name, title string, data any) error {
	p.render(http.StatusOK, name, title, data)
	return nil
}

func (p *page) showError(status int, text string) {
	p.render(status, "error", http.StatusText(status), text)
}

// showAgain brings a form back as it was filled in, with what was wrong.
func (p *page) showAgain(name, title string, form any, err error) error {
	status, text := p.Explain(err)
	p.Problem = text
	p.render(status, name, title, form)
	return nil
}

func (p *page) render(status int, name, title string, data any) {
	p.Title, p.Data = title, data
	p.Live = status == http.StatusOK && p.Request.Method == http.MethodGet && !slices.Contains(formPages, name)
	if p.GetHeader("X-Refresh") == "" { // or the script would swallow them
		p.takeCookie(noteCookie, &p.Note)
		p.takeCookie(problemCookie, &p.Problem)
	}
	var html bytes.Buffer
	if err := inZone(p.console.templates[name], p.Zone()).ExecuteTemplate(&html, "layout", p); err != nil {
		p.String(p.console.Gate.Explain(p.Context, err))
		return
	}
	p.Context.Data(status, "text/html; charset=utf-8", html.Bytes())
}

func (p *page) takeCookie(name string, into *string) {
	name = cookieFor(name, p.Here())
	if text, err := p.Cookie(name); err == nil {
		*into = text
		p.setCookie(name, "", -time.Second)
	}
}

// cookieFor names a cookie after the page that it is meant for, since all of a browser's tabs send it.
func cookieFor(name, target string) string {
	address, _ := url.Parse(target) // a request's own, or checked by local
	return name + "-" + digest(path.Clean(address.Path), address.Query().Encode())
}

// finish goes on to another page, which says once how the work went.
func (p *page) finish(target, note string, err error) error {
	name := noteCookie
	if err != nil {
		name = problemCookie
		_, note = p.Explain(err)
	}
	p.setCookie(cookieFor(name, p.console.local(target)), shorten(300, note), time.Minute)
	p.Redirect(http.StatusSeeOther, target)
	return nil
}

// field returns what was typed into a field of a form, or of a filter.
func (p *page) field(name string) string {
	return strings.TrimSpace(p.Request.FormValue(name))
}

// number returns a field as a whole number, or -1, which an operation refuses with its range.
func (p *page) number(name string) int {
	if n, err := strconv.Atoi(p.field(name)); err == nil {
		return n
	}
	return -1
}

// escaped makes text one segment of a path, or one value of a query.
func escaped(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// ShownAt is when the page was made.
func (*page) ShownAt() time.Time { return time.Now() }

// Here is the page's path and query, as the browser has them.
func (p *page) Here() string {
	return p.console.prefix + p.Request.URL.RequestURI()
}

// With is Here with names set to values, in pairs, and back at the first page
// unless one is the cursor. An empty value removes its name.
func (p *page) With(pairs ...string) string {
	return p.carry(p.Request.URL.Path, pairs...)
}

// carry is With for another page.
func (p *page) carry(path string, pairs ...string) string {
	query := p.Request.URL.Query()
	query.Del("cursor")
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return strings.TrimSuffix(p.console.local(path)+"?"+query.Encode(), "?")
}

// CanManage reports whether the token may change what is stored.
func (p *page) CanManage() bool { return p.Token.Can(auth.Manage) }

// CanPublish reports whether the token may send a message.
func (p *page) CanPublish() bool { return p.Token.Can(auth.Publish) }

// IsAdmin reports whether the session is ADMIN_TOKEN's, which has no app.
func (p *page) IsAdmin() bool { return p.Token.Can(auth.Admin) }

// IsHeld reports whether the node was started with --hold.
func (p *page) IsHeld() bool { return p.console.Gate.IsHeld }

// keyspace is where the results of the session's forms are kept.
func (p *page) keyspace() *redisx.Keyspace {
	if p.IsAdmin() {
		return p.Store.Server().Keyspace
	}
	return p.App.Keyspace
}
