// Package native serves duepost's own routes: what QStash lacks.
package native

import (
	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

// Mount adds the routes to v1.
func Mount(v1 gin.IRoutes, gate *route.Gate) {
	v1.POST("/messages/:id/reschedule", gate.Require(auth.Manage, reschedule, route.Body))
	v1.POST("/messages/:id/resend", gate.Require(auth.Manage, resend))
	v1.POST("/erase", gate.Require(auth.Manage, erase, route.Body))
	v1.GET("/backup", gate.Require(auth.Read, getBackup))
	v1.GET("/history", gate.Require(auth.Read, getReach(gate.HistoryRetention)))
	v1.DELETE("/deduplication/*id", gate.Require(auth.Manage, clearDedup))
	v1.POST("/schedules/:id/run", gate.Require(auth.Manage, runSchedule))
	v1.GET("/cron/preview", gate.Require(auth.Read, previewCron, route.Parameters("cron", "count", "after")))
	v1.GET("/apply", gate.Require(auth.Manage, dumpFile))
	v1.POST("/apply", gate.Require(auth.Manage, applyFile, route.Body))
	v1.GET("/old-secret", gate.Require(auth.Manage, getOldSecret, route.Parameters("url")))
	v1.GET("/portal", gate.Require(auth.Webhooks|auth.Read, getPortal))
	v1.PUT("/portal", gate.Require(auth.Webhooks, putPortal, route.Body))
	v1.GET("/audit", gate.Require(auth.Manage, listAudit, auditParameters))
	if gate.Tokens.HasAdmin() {
		v1.GET("/admin/audit", gate.Require(auth.Admin, listAudit, auditParameters, route.Parameters("app")))
	}

	v1.GET("/credentials", gate.Require(auth.Read|auth.Manage, listCredentials))
	v1.GET("/credentials/:credential", gate.Require(auth.Read|auth.Manage, getCredential))
	v1.PUT("/credentials/:credential", gate.Require(auth.Manage, putCredential, route.Body))
	v1.DELETE("/credentials/:credential", gate.Require(auth.Manage, deleteCredential))

	v1.GET("/alerts", gate.Require(auth.Read|auth.Manage, listAlerts))
	v1.GET("/alerts/:alert", gate.Require(auth.Read|auth.Manage, getAlert))
	v1.PUT("/alerts/:alert", gate.Require(auth.Manage, putAlert, route.Body))
	v1.DELETE("/alerts/:alert", gate.Require(auth.Manage, deleteAlert))
	v1.POST("/alerts/:alert/test", gate.Require(auth.Manage, testAlert))
	v1.GET("/troubles", gate.Require(auth.Read|auth.Manage, listTroubles))

	queues := gate.Requiring(auth.Queues)
	v1.GET("/queues", gate.Require(auth.Queues|auth.Read, listPullQueues))
	v1.GET("/queues/:queue", gate.Require(auth.Queues|auth.Read, getPullQueue))
	v1.DELETE("/queues/:queue", queues(deletePullQueue))
	v1.POST("/queues/:queue/push", queues(push, route.Body))
	v1.POST("/queues/:queue/receive", queues(receive, route.Body))
	v1.POST("/queues/:queue/ack", queues(acknowledge, route.Body))
	v1.POST("/queues/:queue/extend", queues(extendVisibility, route.Body))
	v1.POST("/queues/:queue/hand-back", queues(handBack, route.Body))
	v1.POST("/queues/:queue/purge", queues(purge))

	t := newTools()
	for name, run := range t.byName {
		v1.POST("/"+name, gate.Require(auth.KV, serveTool(run), route.Body))
	}
	v1.POST("/batch", gate.Require(auth.KV, t.batch, route.Body))
}
