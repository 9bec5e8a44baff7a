// Package qstash serves the QStash v2 protocol.
package qstash

import (
	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/guard"
)

// publisher serves the routes that take a destination, which the guard must pass.
type publisher struct {
	guard *guard.Guard
}

// Mount adds the protocol's routes to v2.
func Mount(v2 gin.IRoutes, gate *route.Gate, destinations *guard.Guard) {
	p := &publisher{guard: destinations}
	publish := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Publish, h) }
	read := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Read, h) }
	manage := func(h route.Handler) gin.HandlerFunc { return gate.Require(auth.Manage, h) }

	v2.POST("/publish", publish(p.publish))
	v2.POST("/publish/*destination", publish(p.publish))

	v2.GET("/messages/:id", read(getMessage))
	v2.DELETE("/messages/:id", manage(cancelMessage))

	v2.GET("/schedules", read(listSchedules))
	v2.GET("/schedules/:id", read(getSchedule))
	v2.POST("/schedules", manage(p.postSchedule))
	v2.POST("/schedules/*destination", manage(p.postSchedule))
	v2.PATCH("/schedules/:id/pause", manage(pauseSchedule))
	v2.PATCH("/schedules/:id/resume", manage(resumeSchedule))
	v2.DELETE("/schedules/:id", manage(deleteSchedule))

	v2.GET("/dlq", read(listDeadLetters))
	v2.GET("/dlq/:id", read(getDeadLetter))
	v2.POST("/dlq/retry", manage(p.retryDeadLetters))
	v2.POST("/dlq/retry/:id", manage(p.retryDeadLetter))
	v2.DELETE("/dlq", manage(deleteDeadLetters))
	v2.DELETE("/dlq/:id", manage(deleteDeadLetter))

	v2.GET("/keys", manage(getKeys))
	v2.POST("/keys/rotate", manage(rotateKeys))
}
