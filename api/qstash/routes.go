// Package qstash serves the QStash v2 protocol.
package qstash

import (
	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/guard"
)

// publisher serves the routes that take a URL, which the guard must pass.
type publisher struct {
	guard     *guard.Guard
	workflows Workflows
}

// Mount adds the protocol's routes to v2.
func Mount(v2 gin.IRoutes, gate *route.Gate, destinations *guard.Guard, workflows Workflows, maxOpenRequests int) {
	p := &publisher{guard: destinations, workflows: workflows}
	publish := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Publish, h) }
	read := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Read, h) }
	manage := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Manage, h) }

	v2.POST("/publish", publish(p.publish))
	v2.POST("/publish/*destination", gate.Require(auth.Publish|auth.Hook, p.publish))
	v2.POST("/enqueue/:queue", publish(p.enqueue))
	v2.POST("/enqueue/:queue/*destination", publish(p.enqueue))
	v2.POST("/batch", publish(p.batch))

	v2.GET("/messages/:id", read(getMessage))
	v2.POST("/messages/:id/retry", manage(runMessageNow))
	v2.DELETE("/messages", manage(cancelMessages))
	v2.DELETE("/messages/:id", manage(cancelMessage))

	v2.GET("/queues", read(listQueues))
	v2.GET("/queues/:queue", read(getQueue))
	v2.POST("/queues", manage(upsertQueue))
	v2.POST("/queues/:queue/pause", manage(pauseQueue(true)))
	v2.POST("/queues/:queue/resume", manage(pauseQueue(false)))
	v2.DELETE("/queues/:queue", manage(deleteQueue))

	v2.GET("/flowControl", read(listFlows))
	v2.GET("/flowControl/*key", read(getFlow))
	v2.POST("/flowControl/*key", manage(postFlow))
	v2.GET("/globalParallelism", read(getGlobalParallelism(maxOpenRequests)))

	v2.GET("/schedules", read(listSchedules))
	v2.GET("/schedules/:id", read(getSchedule))
	v2.POST("/schedules", manage(p.postSchedule))
	v2.POST("/schedules/*destination", manage(p.postSchedule))
	v2.DELETE("/schedules/:id", manage(deleteSchedule))

	v2.GET("/topics", read(listGroups))
	v2.GET("/topics/:group", read(getGroup))
	v2.PATCH("/topics/:group", manage(p.setGroupDefaults))
	v2.POST("/topics/:group/endpoints", manage(p.addEndpoints))
	v2.DELETE("/topics/:group/endpoints", manage(removeEndpoints))
	v2.DELETE("/topics/:group", manage(deleteGroup))

	v2.GET("/dlq", read(p.listDeadLetters))
	v2.GET("/dlq/:id", read(getDeadLetter))
	v2.POST("/dlq/retry", manage(p.retryDeadLetters))
	v2.POST("/dlq/retry/:id", manage(p.retryDeadLetter))
	v2.DELETE("/dlq", manage(deleteDeadLetters))
	v2.DELETE("/dlq/:id", manage(deleteDeadLetter))

	v2.GET("/logs", read(listLogs("logs")))

	v2.GET("/keys", manage(getKeys))
	v2.POST("/keys/rotate", manage(rotateKeys))

	// The spellings that official SDKs use.
	v2.GET("/events", read(listLogs("events")))
	v2.PATCH("/schedules/:id/pause", manage(pauseSchedule))
	v2.PATCH("/schedules/:id/resume", manage(resumeSchedule))
	v2.GET("/Schedules/:id", read(getSchedule))
	v2.POST("/Schedules/*destination", manage(p.postSchedule))
	v2.POST("/rotate", manage(rotateKeys))
}
