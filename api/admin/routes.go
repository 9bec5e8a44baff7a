// Package admin serves the routes that manage apps and their tokens.
package admin

import (
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

// Mount adds the routes to the group /v1/admin.
func Mount(routes gin.IRoutes, gate *route.Gate) {
	asAdmin := gate.Requiring(auth.Admin)
	routes.POST("/apps", asAdmin(createApp, route.Body))
	routes.GET("/apps", asAdmin(listApps, pageParameters))
	routes.GET("/apps/:app", asAdmin(getApp))
	routes.PATCH("/apps/:app", asAdmin(updateApp, route.Body))
	routes.DELETE("/apps/:app", asAdmin(deleteApp))
	routes.POST("/apps/:app/tokens", asAdmin(createToken, route.Body))
	routes.GET("/apps/:app/tokens", asAdmin(listTokens, pageParameters))
	routes.DELETE("/apps/:app/tokens/:id", asAdmin(revokeToken))
}

// unixMilli is 0 for the zero time, which a reply then leaves out.
func unixMilli(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
