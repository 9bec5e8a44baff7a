// Package qstash serves the QStash v2 protocol.
package qstash

import (
	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
)

// publisher serves the routes that the Workflow protocol shares.
type publisher struct {
	workflows Workflows
}

// Mount adds the protocol's routes to v2.
func Mount(v2 gin.IRoutes, gate *route.Gate, workflows Workflows, maxOpenRequests int) {
	p := &publisher{workflows: workflows}
	publish := gate.Requiring(auth.Publish)
	read := gate.Requiring(auth.Read)
	manage := gate.Requiring(auth.Manage)

	v2.POST("/publish", publish(p.publish, route.Body))
	v2.POST("/publish/*destination", gate.Require(auth.Publish|auth.Hook, p.publish, DestinationQuery, route.Body))
	v2.POST("/enqueue/:queue", publish(p.enqueue, route.Body))
	v2.POST("/enqueue/:queue/*destination", publish(p.enqueue, DestinationQuery, route.Body))
	v2.POST("/batch", publish(p.batch, route.Body))

	v2.GET("/messages/:id", read(getMessage))
	v2.POST("/messages/:id/retry", manage(runMessageNow))
	v2.DELETE("/messages", manage(cancelMessages, route.Everything))
	v2.DELETE("/messages/:id", manage(cancelMessage))

	v2.GET("/queues", read(listQueues))
	v2.GET("/queues/:queue", read(getQueue))
	v2.POST("/queues", manage(upsertQueue, route.Body))
	v2.POST("/queues/:queue/pause", manage(pauseQueue(true)))
	v2.POST("/queues/:queue/resume", manage(pauseQueue(false)))
	v2.DELETE("/queues/:queue", manage(deleteQueue))

	v2.GET("/flowControl", read(listFlows, route.Parameters("search")))
	v2.GET("/flowControl/*key", read(getFlow))
	v2.POST("/flowControl/*key", manage(postFlow, route.Everything))
	v2.GET("/globalParallelism", read(getGlobalParallelism(maxOpenRequests)))

	v2.GET("/schedules", read(listSchedules, route.Everything))
	v2.GET("/schedules/:id", read(getSchedule))
	v2.POST("/schedules", manage(postSchedule, route.Body))
	v2.POST("/schedules/*destination", manage(postSchedule, DestinationQuery, route.Body))
	v2.DELETE("/schedules/:id", manage(deleteSchedule))

	v2.GET("/topics", read(listGroups))
	v2.GET("/topics/:group", read(getGroup))
	v2.PATCH("/topics/:group", manage(setGroupDefaults, route.Body))
	v2.POST("/topics/:group/endpoints", manage(changeEndpoints(groups.AddEndpoints), route.Body))
	v2.DELETE("/topics/:group/endpoints", manage(changeEndpoints(groups.RemoveEndpoints), route.Body))
	v2.DELETE("/topics/:group", manage(deleteGroup))

	v2.GET("/dlq", read(p.listDeadLetters, route.Everything))
	v2.GET("/dlq/:id", read(getDeadLetter))
	v2.POST("/dlq/retry", manage(p.retryDeadLetters, route.Everything))
	v2.POST("/dlq/retry/:id", manage(p.retryDeadLetter, optionsQuery))
	v2.DELETE("/dlq", manage(deleteDeadLetters, route.Everything))
	v2.DELETE("/dlq/:id", manage(deleteDeadLetter))

	v2.GET("/logs", read(listLogs("logs"), route.Everything))

	v2.GET("/keys", manage(getKeys))
	v2.POST("/keys/rotate", manage(rotateKeys))

	// The spellings that official SDKs use.
	v2.GET("/events", read(listLogs("events"), route.Everything))
	v2.PATCH("/schedules/:id/pause", manage(pauseSchedule))
	v2.PATCH("/schedules/:id/resume", manage(resumeSchedule))
	v2.GET("/Schedules/:id", read(getSchedule))
	v2.POST("/Schedules/*destination", manage(postSchedule, DestinationQuery, route.Body))
	v2.POST("/rotate", manage(rotateKeys))
}
