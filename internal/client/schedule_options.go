package client

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// Options returns the headers that made s, apart from its id, cron and queue.
func (s *Schedule) Options() http.Header {
	options := http.Header{}
	for name, value := range map[string]string{
		"Upstash-Method":             s.Method,
		"Upstash-Retry-Delay":        s.RetryDelayExpression,
		"Upstash-Delay":              ifSet("%ds", s.Delay),
		"Upstash-Timeout":            ifSet("%ds", s.Timeout),
		"Upstash-Label":              cmp.Or(strings.Join(s.Labels, ","), s.Label),
		"Upstash-Callback":           s.Callback,
		"Upstash-Failure-Callback":   s.FailureCallback,
		"Upstash-Flow-Control-Key":   s.FlowControlKey,
		"Upstash-Flow-Control-Value": s.flowLimits(),
	} {
		if value != "" {
			options.Set(name, value)
		}
	}
	if s.SkipIfRunning {
		options.Set("Duepost-Skip-If-Running", "true")
	}
	if s.Retries != nil {
		options.Set("Upstash-Retries", strconv.Itoa(*s.Retries))
	}
	for prefix, header := range map[string]http.Header{
		"Upstash-Forward-":                  s.Header,
		"Upstash-Callback-Forward-":         s.CallbackHeader,
		"Upstash-Failure-Callback-Forward-": s.FailureCallbackHeader,
	} {
		for name, values := range header {
			options[http.CanonicalHeaderKey(prefix+name)] = values
		}
	}
	return options
}

func (s *Schedule) flowLimits() string {
	if s.FlowControlKey == "" {
		return ""
	}
	limits := ifSet("parallelism=%d,", s.Parallelism) + ifSet("rate=%d,", s.Rate) + ifSet("period=%ds,", s.Period)
	return strings.TrimSuffix(limits, ",")
}

func ifSet[N int | int64](format string, number N) string {
	if number == 0 {
		return ""
	}
	return fmt.Sprintf(format, number)
}
