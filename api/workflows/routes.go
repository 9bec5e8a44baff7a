// Package workflows serves the Upstash Workflow protocol. Most of its calls
// arrive as publishes, which package qstash hands over.
package workflows

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

// Protocol implements qstash.Workflows.
type Protocol struct {
	store   *apps.Store
	baseURL string
}

// Mount adds the protocol's own routes to v2.
func Mount(v2 gin.IRoutes, gate *route.Gate, baseURL string) *Protocol {
	p := &Protocol{gate.Store, baseURL}
	publish := gate.Requiring(auth.Publish)
	read := gate.Requiring(auth.Read)
	manage := gate.Requiring(auth.Manage)

	// All that a workflow's own code does needs only the publish scope.
	v2.POST("/trigger/*destination", publish(p.trigger, qstash.DestinationQuery, route.Body))
	v2.POST("/batch/trigger", publish(p.triggerBatch, route.Body))
	v2.POST("/wait/*event", publish(p.wait, route.Body))
	v2.POST("/notify/*event", publish(notify, route.Body))
	v2.GET("/workflows/runs/*id", publish(getHistory))
	v2.DELETE("/workflows/runs/*id", gate.Require(auth.Publish|auth.Manage, endRun, route.Parameters("cancel"), route.Body))
	v2.Match(message.Methods, "/workflows/hooks/:app/*hook", gate.Open(p.receiveWebhook, route.Everything))

	v2.DELETE("/workflows/runs", manage(cancelRuns, route.Everything))
	v2.GET("/waiters/*event", read(listWaiters))
	v2.GET("/workflows/logs", read(listLogs, route.Everything))
	v2.GET("/workflows/events", read(listLogs, route.Everything))

	v2.GET("/workflows/dlq", read(p.ListDeadLetters, route.Everything))
	v2.GET("/workflows/dlq/:id", read(getDeadLetter))
	v2.DELETE("/workflows/dlq", manage(deleteDeadLetters, route.Everything))
	v2.DELETE("/workflows/dlq/:id", manage(deleteDeadLetter))
	for name, succeed := range map[string]workflow.Successor{"resume": workflow.Resume, "restart": workflow.Restart} {
		v2.POST("/workflows/dlq/"+name, manage(p.replaceMany(succeed), route.Everything))
		v2.POST("/workflows/dlq/"+name+"/:id", manage(p.replaceOne(succeed)))
	}
	v2.POST("/workflows/dlq/callback/:id", manage(callBackAgain))
	v2.DELETE("/workflows/dlq/callback/:id", manage(cancelCallback))
	return p
}

// runJSON names a run. An id alone does not, as it can be used again.
type runJSON struct {
	ID           string `json:"workflowRunId"`
	Created      int64  `json:"workflowCreatedAt"`
	Deduplicated bool   `json:"deduplicated,omitempty"`
}

// rest returns a path parameter that may hold slashes, which the SDK does not escape.
func rest(c *route.Call, name string) string {
	return c.Param(name)[1:]
}

func checkID(kind, id string) error {
	if id == "" || len(id) > message.MaxKeyLength || message.CheckHeader(http.Header{"Id": {id}}) != nil {
		return route.Invalid("%s must be 1 to %d bytes, with no control character", kind, message.MaxKeyLength)
	}
	return nil
}
