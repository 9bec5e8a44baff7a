// Package console is the web console: pages rendered on the server, for a
// browser that has signed in with a token.
//
// Pages are admitted by the API's gate, and call the same operations as the API does.
package console

import (
	"embed"
	"html/template"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

//go:embed static
var static embed.FS

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
	"X-Content-Type-Options": "nosniff",
	"Referrer-Policy":        "same-origin",
	"Cache-Control":          "no-store",
}

// Options are what the console needs.
type Options struct {
	Gate    *route.Gate
	BaseURL string
	Links   *Links
}

type console struct {
	Options
	crossOrigin *http.CrossOriginProtection
	// prefix is the path of BaseURL, which a proxy strips from requests.
	prefix string
	// templates holds each page, by name, with the layout and parts around it.
	templates map[string]*template.Template
}

// Mount adds the console's routes to engine.
func Mount(engine gin.IRouter, options Options) Fallback {
	c := &console{Options: options, crossOrigin: http.NewCrossOriginProtection(), prefix: pathOf(options.BaseURL)}
	c.templates = parseTemplates(c.prefix + root)
	pages := engine.Group(root, c.protect, c.readForm)
	get := func(path string, scope auth.Scope, h handler) { pages.GET(path, c.require(scope, h)) }
	post := func(path string, scope auth.Scope, h handler) {
		pages.POST(path, c.require(scope, func(p *page) error { return p.submit(p.keyspace(), h) }))
	}

	pages.GET("/static/:file", func(g *gin.Context) { http.ServeFileFS(g.Writer, g.Request, static, "static/"+g.Param("file")) })
	pages.GET("/sign-in", c.showSignIn)
	pages.POST("/sign-in", c.signIn)
	pages.GET("/enter", c.enter)
	pages.POST("/sign-out", c.signOut)

	get("", auth.Read|auth.Admin, showHome)
	get("/messages", auth.Read, searchMessages)
	get("/messages/:id", auth.Read, showMessage)
	get("/messages/:id/body", auth.Read, downloadBody)
	get("/send", auth.Publish, showSendForm)
	post("/send", auth.Publish, send)

	get("/dead-letters", auth.Read, listDeadLetters)
	get("/dead-letters/bulk", auth.Manage, confirmBulk)
	post("/dead-letters/bulk", auth.Manage, applyBulk)

	get("/schedules", auth.Read, listSchedules)
	get("/schedules/:id", auth.Read, showSchedule)
	get("/schedules/:id/edit", auth.Manage, showEditForm)
	post("/schedules/:id/edit", auth.Manage, editSchedule)
	get("/new-schedule", auth.Manage, showScheduleForm)
	post("/new-schedule", auth.Manage, createSchedule)
	get("/cron", auth.Read, previewCron)

	get("/runs", auth.Read, listRuns)
	get("/runs/:key", auth.Read, showRun)

	get("/sources", auth.Manage, listSources)
	get("/sources/:name", auth.Manage, showSource)
	get("/sources/:name/edit", auth.Manage, showSourceToEdit)
	post("/sources/:name/edit", auth.Manage, editSource)
	get("/new-source", auth.Manage, showSourceForm)
	post("/new-source", auth.Manage, createSource)

	get("/credentials", auth.Read, listCredentials)
	get("/credentials/:name/edit", auth.Manage, showCredential)
	post("/credentials/:name/edit", auth.Manage, replaceCredential)
	get("/new-credential", auth.Manage, showCredentialForm)
	post("/new-credential", auth.Manage, createCredential)

	get("/alerts", auth.Read, listAlerts)
	get("/alerts/:name/edit", auth.Manage, showAlert)
	post("/alerts/:name/edit", auth.Manage, editAlert)
	get("/new-alert", auth.Manage, showAlertForm)
	post("/new-alert", auth.Manage, createAlert)

	get("/customers", auth.Read, listCustomers)
	get("/customers/:id", auth.Read, showCustomer)
	get("/customers/:id/portal", auth.Webhooks, showPortalLink)
	post("/customers/:id/portal", auth.Webhooks, openPortal)
	get("/event-types", auth.Read, listEventTypes)

	get("/queues", auth.Read, listQueues)
	get("/flow-control", auth.Read, listFlows)
	get("/groups", auth.Read, listGroups)
	get("/pull-queues", auth.Read, listPullQueues)
	get("/topics", auth.Read, listTopics)
	get("/vectors", auth.Read, listVectorIndexes)
	get("/keys", auth.Manage, showKeys)
	post("/keys", auth.Manage, revealKeys)
	get("/audit", auth.Manage, listAudit)

	get("/admin/audit", auth.Admin, listAudit)
	get("/admin/apps", auth.Admin, listApps)
	get("/admin/apps/:app", auth.Admin, showApp)
	get("/admin/apps/:app/new-token", auth.Admin, showTokenForm)
	post("/admin/apps/:app/new-token", auth.Admin, createToken)
	get("/admin/apps/:app/tokens/:id", auth.Admin, showToken)

	post("/do/:action", auth.Read|auth.Admin, perform) // each action has a scope of its own
	return c.fallback
}

func showHome(p *page) error {
	if !p.IsAdmin() {
		return showOverview(p)
	}
	p.Redirect(http.StatusSeeOther, appsPath)
	return nil
}

// protect refuses changes that another site asks for, and keeps pages from running anything but our own script.
func (c *console) protect(g *gin.Context) {
	for name, value := range securityHeaders {
		g.Header(name, value)
	}
	if c.crossOrigin.Check(g.Request) != nil {
		c.visitor(g).showError(http.StatusForbidden, "This request came from another site, and was refused.")
		g.Abort()
	}
}

// readForm reads a request's body within the node's memory for bodies.
func (c *console) readForm(g *gin.Context) {
	release, err := c.Gate.Buffer(g, maxFormBytes)
	defer release()
	if err == nil && (g.Request.Method != http.MethodPost || g.Request.ParseForm() == nil) {
		g.Next()
		return
	}
	status, text := http.StatusRequestEntityTooLarge, "The form could not be read. It may hold up to 1 MiB; go back to shorten it."
	if err != nil {
		if cause, explained := c.Gate.Explain(g, err); cause != status {
			g.Header("Retry-After", "1")
			status, text = cause, explained
		}
	}
	c.visitor(g).showError(status, text)
	g.Abort()
}

// handler answers a signed-in browser, or returns the error to show it.
type handler func(*page) error

func (c *console) require(scope auth.Scope, handle handler) gin.HandlerFunc {
	return func(g *gin.Context) {
		p := c.visitor(g)
		token, err := c.sessionToken(g)
		if err != nil {
			p.showError(p.Explain(err))
			return
		}
		if token == nil {
			p.askToSignIn()
			return
		}
		p.Token = token
		if token.Can(auth.Admin) && scope&auth.Admin == 0 {
			p.showError(http.StatusForbidden, "This page is an app's, and ADMIN_TOKEN opens none. Sign in with one of that app's tokens.")
			return
		}
		call, err := c.Gate.Admit(g, token, scope)
		if err == nil && p.IsHeld() && g.Request.Method == http.MethodPost {
			err = route.ErrHeld
		}
		if err == nil {
			p.Call = call
			err = handle(p)
		}
		if err != nil {
			p.showError(c.Gate.Explain(g, err))
		}
	}
}
