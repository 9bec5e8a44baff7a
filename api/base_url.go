package api

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
)

// ignoreLeadingSlashes serves a client whose QSTASH_URL ends in a slash.
func ignoreLeadingSlashes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for strings.HasPrefix(r.RequestURI, "//") {
			r.RequestURI, r.URL.Path, r.URL.RawPath = r.RequestURI[1:], r.URL.Path[1:], strings.TrimPrefix(r.URL.RawPath, "/")
		}
		next.ServeHTTP(w, r)
	})
}

// refusePathInBaseURL tells a client that its QSTASH_URL ends in part of a route.
// Serving it would open every route through a proxy that exposes only /v2/publish.
func refusePathInBaseURL(c *gin.Context) {
	for _, ending := range []string{"/v2/publish/", "/v2/"} {
		rest, found := strings.CutPrefix(c.Request.URL.Path, ending)
		if rest = strings.TrimLeft(rest, "/"); found && (strings.HasPrefix(rest, "v2/") || strings.HasPrefix(rest, "v1/")) {
			route.WriteError(c, http.StatusBadRequest,
				"QSTASH_URL, or the client's base URL, ends in "+strings.TrimSuffix(ending, "/")+": remove that, as the client adds the route itself")
			return
		}
	}
}
