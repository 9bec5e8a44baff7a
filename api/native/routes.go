// Package native serves duepost's own routes: what QStash lacks.
package native

import (
	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

// Mount adds the routes to v1.
func Mount(v1 gin.IRoutes, gate *route.Gate) {
	v1.POST("/messages/:id/reschedule", gate.Require(auth.Manage, reschedule))
	v1.DELETE("/deduplication/*id", gate.Require(auth.Manage, clearDedup))
	v1.GET("/cron/preview", gate.Require(auth.Read, previewCron))
	v1.GET("/webhook-secret", gate.Require(auth.Manage, getWebhookSecret))
	v1.POST("/webhook-keys/rotate", gate.Require(auth.Manage, rotateWebhookKeys))

	t := newTools()
	for name, run := range t.byName {
		v1.POST("/"+name, gate.Require(auth.KV, serveTool(run)))
	}
	v1.POST("/batch", gate.Require(auth.KV, t.batch))
}
