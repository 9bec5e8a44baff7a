// Package svix speaks Svix's API, so that its SDKs work unchanged. Svix's
// application is a customer here, and its message a webhook.
package svix

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
)

// Prefix begins the path of every route.
const Prefix = "/api/v1"

// Mount adds the routes to a group at Prefix. baseURL begins the portal's links.
func Mount(v1 *gin.RouterGroup, gate *route.Gate, baseURL string) {
	v1.Use(useErrorShape, refuseMisleadingIDs)
	v1.GET("/health", func(c *gin.Context) { c.Status(http.StatusNoContent) })
	r := router{v1, gate}

	r.get("/app", listCustomers, ordered, customerFilters)
	r.post("/app", idempotent(createCustomer), parameters{"get_if_exists"})
	customer := r.under("/app/:app")
	customer.get("", getCustomer)
	customer.put("", putCustomer)
	customer.patch("", patchCustomer)
	customer.delete("", deleteCustomer)

	mountEndpoints(customer.under("/endpoint"), rotateSecret)
	endpoint := customer.under("/endpoint/:endpoint")
	endpoint.patch("", patchEndpoint)
	endpoint.patch("/headers", patchHeaders)
	endpoint.get("/stats", getDeliveryStats, window)
	endpoint.get("/attempt-stats", getAttemptStats, window)
	endpoint.get("/msg", listEndpointDeliveries, paged, webhookFilters, statusFilters)
	endpoint.post("/send-example", idempotent(sendExample))
	endpoint.post("/recover", idempotent(recoverFailed))
	endpoint.post("/replay-missing", idempotent(replayMissing))
	endpoint.post("/bulk-replay", idempotent(bulkReplay))
	mountEndpoints(r.under("/operational-webhook/endpoint"), rotateOperationalSecret)

	r.get("/event-type", listEventTypes, ordered, content, parameters{"include_archived"})
	r.post("/event-type", idempotent(createEventType))
	eventType := r.under("/event-type/:name")
	eventType.get("", getEventType)
	eventType.put("", putEventType)
	eventType.patch("", patchEventType)
	eventType.delete("", deleteEventType, parameters{"expunge"})

	customer.post("/msg", send, content) // the operation stores its own key, with the webhook
	customer.get("/msg", listWebhooks, paged, webhookFilters)
	customer.post("/msg/precheck/active", precheck)
	customer.post("/msg/bulk-expunge", idempotent(expungeMany))
	customer.post("/msg/expunge-all-contents", withoutBody(idempotent(expungeAll)))
	webhook := customer.under("/msg/:msg")
	webhook.get("", getWebhook, content)
	webhook.delete("/content", expunge)
	webhook.get("/endpoint", listWebhookDeliveries, paged, statusSpelling)
	webhook.post("/endpoint/:endpoint/resend", withoutBody(idempotent(resend)))
	webhook.get("/attempt/:attempt", getAttempt, statusSpelling)
	webhook.delete("/attempt/:attempt/content", expungeResponse)

	customer.get("/attempt/endpoint/:endpoint", listAttempts, attemptFilters, parameters{"with_msg"})
	customer.get("/attempt/msg/:msg", listAttempts, attemptFilters, parameters{"endpoint_id"})
	webhook.get("/attempt", listAttempts, attemptFilters, parameters{"endpoint_id"})
	webhook.get("/endpoint/:endpoint/attempt", listAttempts, attemptFilters)

	r.get("/background-task", listTasks, ordered, parameters{"status", "task"})
	r.get("/background-task/:task", getTask)

	r.post("/auth/app-portal-access/:app", idempotent(openPortal(baseURL)))
	r.post("/auth/dashboard-access/:app", idempotent(openPortal(baseURL)))
	r.post("/auth/app/:app/expire-all", idempotent(expirePortalTokens))
	r.post("/auth/logout", withoutBody(logOut))
}

// mountEndpoints adds what a customer's endpoints and the app's own have in common.
func mountEndpoints(r router, rotate handler) {
	r.get("", listEndpoints, ordered)
	r.post("", idempotent(createEndpoint))
	endpoint := r.under("/:endpoint")
	endpoint.get("", getEndpoint)
	endpoint.put("", putEndpoint)
	endpoint.delete("", deleteEndpoint)
	endpoint.get("/secret", getSecret)
	endpoint.post("/secret/rotate", idempotent(rotate))
	endpoint.get("/headers", getHeaders)
	endpoint.put("/headers", putHeaders)
}
