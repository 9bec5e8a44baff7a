package manifest

import (
	"net/http"
	"slices"
	"strings"
)

// Options are the publish options of a schedule, a route or a group.
type Options struct {
	Method          string            `json:"method,omitempty"`
	Headers         map[string]string `json:"headers,omitempty"`
	Queue           string            `json:"queue,omitempty"`
	Retries         string            `json:"retries,omitempty"`
	RetryDelay      string            `json:"retryDelay,omitempty"`
	Timeout         string            `json:"timeout,omitempty"`
	Delay           string            `json:"delay,omitempty"`
	Callback        string            `json:"callback,omitempty"`
	FailureCallback string            `json:"failureCallback,omitempty"`
	FlowKey         string            `json:"flowKey,omitempty"`
	FlowLimits      string            `json:"flowLimits,omitempty"`
	Labels          []string          `json:"labels,omitempty"`
	Redact          []string          `json:"redact,omitempty"`
	// Others are the options that have no key of their own, by the names of their headers.
	Others map[string]string `json:"options,omitempty"`
}

// QueueOption is the header that the key queue stands for.
const QueueOption = "Upstash-Queue-Name"

const forwardPrefix = "Upstash-Forward-"

// keyedOption is an option that has a key of its own. Either text or list is set.
type keyedOption struct {
	key, header string
	text        *string
	list        *[]string
}

func (o *Options) keyed() []keyedOption {
	return []keyedOption{
		{"method", "Upstash-Method", &o.Method, nil},
		{"queue", QueueOption, &o.Queue, nil},
		{"retries", "Upstash-Retries", &o.Retries, nil},
		{"retryDelay", "Upstash-Retry-Delay", &o.RetryDelay, nil},
		{"timeout", "Upstash-Timeout", &o.Timeout, nil},
		{"delay", "Upstash-Delay", &o.Delay, nil},
		{"callback", "Upstash-Callback", &o.Callback, nil},
		{"failureCallback", "Upstash-Failure-Callback", &o.FailureCallback, nil},
		{"flowKey", "Upstash-Flow-Control-Key", &o.FlowKey, nil},
		{"flowLimits", "Upstash-Flow-Control-Value", &o.FlowLimits, nil},
		{"labels", "Upstash-Label", nil, &o.Labels},
		{"redact", "Upstash-Redact-Fields", nil, &o.Redact},
	}
}

// Header returns the options as a publisher would send them.
func (o *Options) Header() http.Header {
	header := http.Header{}
	for name, value := range o.Others {
		header.Set(name, value)
	}
	for name, value := range o.Headers {
		header.Set(forwardPrefix+name, strings.TrimSpace(value))
	}
	for _, option := range o.keyed() {
		if option.list != nil && len(*option.list) > 0 {
			header.Set(option.header, strings.Join(*option.list, ", "))
		} else if option.text != nil && *option.text != "" {
			header.Set(option.header, strings.TrimSpace(*option.text))
		}
	}
	return header
}

// OptionsOf is the reverse of Options.Header.
func OptionsOf(header http.Header) Options {
	o := Options{Headers: map[string]string{}, Others: map[string]string{}}
	keyed := o.keyed()
	for name, values := range header {
		text := strings.TrimSpace(strings.Join(values, ", "))
		i := slices.IndexFunc(keyed, func(option keyedOption) bool { return option.header == name })
		switch forwarded, isForwarded := strings.CutPrefix(name, forwardPrefix); {
		case isForwarded:
			o.Headers[forwarded] = text
		case i < 0:
			o.Others[name] = text
		case keyed[i].text != nil:
			*keyed[i].text = text
		default:
			for item := range strings.SplitSeq(text, ",") {
				*keyed[i].list = append(*keyed[i].list, strings.TrimSpace(item))
			}
		}
	}
	return o
}

// OptionPath returns where in Options the option with a header's name is written.
func OptionPath(header string) string {
	header = http.CanonicalHeaderKey(header)
	if name, isForwarded := strings.CutPrefix(header, forwardPrefix); isForwarded {
		return Join("headers", strings.ToLower(name))
	}
	for _, option := range new(Options).keyed() {
		if option.header == header {
			return option.key
		}
	}
	return Join("options", strings.ToLower(header))
}
