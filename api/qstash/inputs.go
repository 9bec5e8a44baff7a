package qstash

import (
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

var (
	// DestinationQuery is the query of a route whose path ends in a destination: our
	// options, and the destination's own parameters. A hook's sender may add anything.
	DestinationQuery = route.ParametersWhere(func(c *route.Call, name string) bool {
		return !isOption(http.CanonicalHeaderKey(name)) || isQueryOption(c, name) || c.Token.Can(auth.Hook)
	})
	optionsQuery = route.ParametersWhere(isQueryOption)
)

// The options that a query may hold. It is held to them more strictly than the
// headers are, among which SDKs send their own.
var (
	queryOptions = []string{
		"Upstash-Callback", "Upstash-Content-Based-Deduplication", "Upstash-Cron", "Upstash-Deduplication-Id",
		"Upstash-Failure-Callback", "Upstash-Flow-Control-Key", "Upstash-Flow-Control-Value", "Upstash-Header-Forward",
		"Upstash-Label", "Upstash-Not-Before", "Upstash-Queue-Name", "Upstash-Redact-Fields", "Upstash-Schedule-Id",
	}
	queryOptionPrefixes = []string{"Duepost-", "Upstash-Workflow-"}
)

func isQueryOption(_ *route.Call, name string) bool {
	name = http.CanonicalHeaderKey(name)
	return slices.Contains(queryOptions, name) || messageOptions.has(name) || callbackOptions.has(name) || failureCallbackOptions.has(name) ||
		slices.ContainsFunc(queryOptionPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (o *requestOptions) has(name string) bool {
	return slices.Contains([]string{o.method, o.timeout, o.retries, o.retryDelay, o.delay}, name) || strings.HasPrefix(name, o.forward)
}
