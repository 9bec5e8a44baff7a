package api

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/api/svix"
)

// isRead has the routes whose method does not say whether they change anything. The
// Redis and vector protocols' are let through, as each of their calls is judged by itself.
var isRead = map[string]bool{
	"/in/:address": false, "/v2/workflows/hooks/:app/*hook": false,

	"/kafka/fetch": true, "/kafka/offsets/:time": true, "/kafka/committed/:group/:instance": true,
	"/redis": true, "/redis/*command": true, "/cache": true, "/cache/*command": true,
	"/vector/:index/*call": true,
}

// refuseWrites stands before every protocol's routes on a node that is held.
func refuseWrites(c *gin.Context) {
	reads, isListed := isRead[c.FullPath()]
	if !isListed {
		reads = c.Request.Method == http.MethodGet || c.Request.Method == http.MethodHead
	}
	if reads || c.FullPath() == "" {
		return
	}
	c.Header("Retry-After", "1") // as with every 503
	c.Set(route.StatusInErrors, strings.HasPrefix(c.FullPath(), "/kafka/"))
	if !svix.Refuse(c, http.StatusServiceUnavailable, route.ErrHeld.Error()) {
		route.WriteError(c, http.StatusServiceUnavailable, route.ErrHeld.Error())
	}
}
