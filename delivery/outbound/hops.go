package outbound

import (
	"net/http"
	"strings"

	"github.com/duepost/duepost/internal/destination"
)

// Site is the same for a host and its www. twin, the only hosts that a redirect may join.
func Site(host string) string {
	return strings.TrimPrefix(host, "www.")
}

// Follow takes the redirects that Send would, but has send make each request. It is for
// a caller whose client and headers depend on the origin.
func Follow(r Request, send func(Request) Result) Result {
	published, redirectedTo := r.URL, ""
	for redirects := 0; ; redirects++ {
		hop := r
		hop.NoRedirects = true
		result := send(hop)
		result.RedirectedTo = redirectedTo
		if result.Status/100 != 3 {
			return result
		}
		answer := &http.Response{StatusCode: result.Status, Header: result.Header, Request: new(http.Request)}
		next, failure := judge(answer, &r, published, redirects)
		if next.Text == "" {
			result.Failure = failure
			return result
		}
		r.URL, r.Header, redirectedTo = next, newRequest(r).Header, destination.Mask(next.Text)
	}
}
