package svix

import (
	"net/http"
	"regexp"

	"github.com/gin-gonic/gin"
)

var ownPath = regexp.MustCompile(`^(/ingest)?` + Prefix + `(/|$)`)

// leftOut are the parts of Svix's API that are not served. The first match counts.
var leftOut = []struct {
	feature string
	path    *regexp.Regexp
}{
	{"Ingest", regexp.MustCompile(`^/ingest/|^` + Prefix + `/app/[^/]+/inbound/`)},
	{"streams and sinks", pathsFrom(`stream|auth/stream[^/]*`)},
	{"transformations", pathsFrom(`transformation-template|app/[^/]+/endpoint/[^/]+/transformation`)},
	{"destinations", pathsFrom(`app/[^/]+/destination`)},
	{"pollers", pathsFrom(`app/[^/]+/(poller|polling-endpoint|events)`)},
	{"auto-config", pathsFrom(`app/[^/]+/(autoconfig|endpoint/[^/]+/auto-config)`)},
	{"connectors", pathsFrom(`connector`)},
	{"integrations", pathsFrom(`app/[^/]+/integration`)},
	{"environments", pathsFrom(`environment`)},
	{"usage statistics", pathsFrom(`stats|app/stats/usage|app/[^/]+/stats`)},
	{"OpenAPI import and export", pathsFrom(`event-type/(import|export)/openapi`)},
}

func pathsFrom(starts string) *regexp.Regexp {
	return regexp.MustCompile(`^` + Prefix + `/(` + starts + `)(/|$)`)
}

// Refuse answers a request that has no route, and reports false if it is not meant for
// this API. What is left out is no 501, which the SDKs would repeat and not parse.
func Refuse(c *gin.Context, status int, text string) bool {
	path := c.Request.URL.Path
	if !ownPath.MatchString(path) {
		return false
	}
	body := errorBody(status, text)
	for _, part := range leftOut {
		if part.path.MatchString(path) {
			status, body = http.StatusNotFound, errorJSON{"not_supported", "duepost does not have Svix's " + part.feature}
			break
		}
	}
	c.AbortWithStatusJSON(status, body)
	return true
}
