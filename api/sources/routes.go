// Package sources serves the URLs that providers send their events to, and the routes that manage those.
package sources

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

type protocol struct {
	gate    *route.Gate
	baseURL string
}

// Mount adds the routes to root.
func Mount(root gin.IRoutes, gate *route.Gate, baseURL string) {
	p, manage := &protocol{gate, baseURL}, gate.Requiring(auth.Manage)
	root.GET("/v1/sources", manage(p.list))
	root.GET("/v1/sources/:source", manage(p.get))
	root.PUT("/v1/sources/:source", manage(p.put, route.Body))
	root.DELETE("/v1/sources/:source", manage(remove))
	root.POST("/v1/sources/:source/replace-url", manage(p.replaceURL))
	root.GET("/v1/sources/:source/activity", manage(getActivity))

	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	root.Match(methods, "/in/:address", gate.Open(p.receive, route.Everything))
}
