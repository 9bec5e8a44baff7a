package outbound

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/proxy"
)

const maxRedirects = 5

// judge reads the answer to r, whose URL was reached from published after
// some redirects. It returns the URL to go on to, or a failure, or neither for
// a delivery.
func judge(resp *http.Response, r *Request, published destination.URL, redirects int) (next destination.URL, failure string) {
	status, current := resp.StatusCode, r.URL
	if status/100 == 2 {
		return destination.URL{}, ""
	}
	who := "the destination"
	if proxy.WasForwarded(resp) {
		who = "the destination or the proxy"
	}
	answered := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", who, status, http.StatusText(status)))
	location := resp.Header.Get("Location")
	if status/100 != 3 || location == "" {
		return destination.URL{}, answered
	}

	var reason string
	next, err := resolve(current, location)
	switch {
	case r.NoRedirects:
		reason = "redirects are not followed"
	case status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect:
		reason = "only 307 and 308 are followed"
	case err != nil:
		reason = err.Error()
	case !sameSite(published.Host, next.Host) || !sameOrUpgraded(current, next):
		reason = "only the same origin, its www. twin or its https upgrade is followed"
	case redirects == maxRedirects:
		reason = fmt.Sprintf("at most %d redirects are followed", maxRedirects)
	default:
		return next, ""
	}
	return destination.URL{}, fmt.Sprintf("%s with Location %.200q: %s", answered, withoutSecrets(location), reason)
}

// resolve keeps the bytes of an absolute URL or path, as destination.Parse does.
func resolve(current destination.URL, location string) (destination.URL, error) {
	wire := current.Wire()
	switch {
	case strings.HasPrefix(location, "//"):
		location = wire.Scheme + ":" + location
	case strings.HasPrefix(location, "/"):
		location = wire.Scheme + "://" + wire.Host + location
	default:
		reference, referenceErr := url.Parse(location)
		base, baseErr := url.Parse(current.Text)
		if referenceErr == nil && baseErr == nil && !reference.IsAbs() {
			location = base.ResolveReference(reference).String()
		}
	}
	return destination.Parse(location)
}

func sameSite(a, b string) bool {
	return a == b || a == "www."+b || b == "www."+a
}

// sameOrUpgraded compares schemes and ports. An upgrade to https keeps the
// port or moves from 80 to 443.
func sameOrUpgraded(from, to destination.URL) bool {
	fromScheme, fromPort := schemeAndPort(from)
	toScheme, toPort := schemeAndPort(to)
	if fromScheme == toScheme {
		return fromPort == toPort
	}
	return toScheme == "https" && (fromPort == toPort || fromPort == "80" && toPort == "443")
}

func schemeAndPort(u destination.URL) (scheme, port string) {
	scheme, _, _ = strings.Cut(u.Origin, ":")
	return scheme, u.Origin[strings.LastIndexByte(u.Origin, ':')+1:]
}

// withoutSecrets drops the query and credentials, which a Location often
// repeats from the request. The location need not be a valid URL.
func withoutSecrets(location string) string {
	if end := strings.IndexAny(location, "?#"); end >= 0 {
		location = location[:end]
	}
	scheme, rest, found := strings.Cut(location, "//")
	if !found {
		return location
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "//" + rest[strings.LastIndexByte(authority, '@')+1:]
}
