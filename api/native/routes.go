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

	queues := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Queues, h) }
	v1.GET("/queues", gate.Require(auth.Queues|auth.Read, listPullQueues))
	v1.GET("/queues/:queue", gate.Require(auth.Queues|auth.Read, getPullQueue))
	v1.DELETE("/queues/:queue", queues(deletePullQueue))
	v1.POST("/queues/:queue/push", queues(push))
	v1.POST("/queues/:queue/receive", queues(receive))
	v1.POST("/queues/:queue/ack", queues(acknowledge))
	v1.POST("/queues/:queue/extend", queues(extendVisibility))
	v1.POST("/queues/:queue/hand-back", queues(handBack))
	v1.POST("/queues/:queue/purge", queues(purge))

	t := newTools()
	for name, run := range t.byName {
		v1.POST("/"+name, gate.Require(auth.KV, serveTool(run)))
	}
	v1.POST("/batch", gate.Require(auth.KV, t.batch))
}
