// Package portal serves the page on which an app's customers manage their endpoints.
//
// The page holds nothing of a customer's. Its script takes a token from the address's
// fragment, and calls /api/v1 with it.
package portal

import (
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/webhooks"
)

// policy lets the page run only our own script, which cannot turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; " +
	"form-action 'none'; base-uri 'none'; require-trusted-types-for 'script'; trusted-types 'none'; frame-ancestors "

//go:embed page.html static
var files embed.FS

var pageTemplate = template.Must(template.ParseFS(files, "page.html"))

type page struct {
	Name string
	// Static is a relative path, which is right with or without a proxy that adds to it.
	Static string
	// DarkMode is "true" or "false" to match a framing page, and otherwise leaves it to the browser.
	DarkMode string
}

// Mount adds the portal's routes to engine.
func Mount(engine gin.IRouter, gate *route.Gate) {
	pages := engine.Group("/portal", protect)
	pages.GET("", func(c *gin.Context) { render(c, page{Static: "portal/static"}) })
	pages.GET("/static/:file", func(c *gin.Context) { http.ServeFileFS(c.Writer, c.Request, files, "static/"+c.Param("file")) })
	pages.GET("/:app", func(c *gin.Context) { servePage(c, gate) })
}

func protect(c *gin.Context) {
	allowFraming(c, nil)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "no-referrer")
	c.Header("Cache-Control", "no-store")
}

func allowFraming(c *gin.Context, origins []string) {
	c.Header("Content-Security-Policy", policy+cmp.Or(strings.Join(origins, " "), "'none'"))
}

// servePage treats an unknown app as one without settings. Its links then say that they have expired.
func servePage(c *gin.Context, gate *route.Gate) {
	var settings webhooks.PortalSettings
	if app := gate.Store.App(webhooks.PortalApp(c.Param("app"))); app != nil {
		var err error
		if settings, err = webhooks.ReadPortalSettings(c.Request.Context(), app); err != nil {
			status, _ := gate.Explain(c, err)
			c.String(status, "This page is unavailable just now. Reload it in a moment.")
			return
		}
	}
	allowFraming(c, settings.FrameOrigins)
	render(c, page{Name: settings.DisplayName, Static: "static", DarkMode: c.Query("darkMode")})
}

func render(c *gin.Context, p page) {
	c.Header("Content-Type", "text/html; charset=utf-8")
	_ = pageTemplate.Execute(c.Writer, p) // it fails only if the browser has gone
}
