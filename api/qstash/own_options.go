package qstash

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
)

// A group's defaults are stored in this protocol's form, so the console's forms
// are read and filled in through it too.

// ApplyOptions changes d by its own options, and by a group's defaults for the rest. A schedule's
// draft is never merged. A refusal is an apps.Error whose Field is the option at fault.
func ApplyOptions(c *route.Call, d *message.Draft, own, defaults http.Header) error {
	o := inherit(d, own, defaults)
	if err := c.RefuseTokenIn(o.text(callbackOptions.url) + o.text(failureCallbackOptions.url)); err != nil {
		return err
	}
	if err := applyOptions(c, o, d); err != nil || o.text("Upstash-Cron") != "" {
		return err
	}
	return o.readMerging(d)
}

// OptionsOf returns the options that make d.
func OptionsOf(d *message.Draft) http.Header {
	options := http.Header{}
	set := func(name, value string) {
		if value != "" {
			options[name] = []string{value}
		}
	}
	setRequest := func(names *requestOptions, r *message.Request, delay time.Duration) {
		set(names.method, r.Method)
		set(names.retries, strconv.Itoa(r.Retries))
		set(names.retryDelay, r.RetryDelay)
		set(names.timeout, formatDuration(r.Timeout))
		set(names.delay, formatDuration(delay))
		for name, values := range r.Header {
			options[names.forward+name] = values
		}
	}
	setRequest(&messageOptions, &d.Request, d.Delay)
	for names, callback := range map[*requestOptions]*message.Callback{&callbackOptions: d.Callback, &failureCallbackOptions: d.FailureCallback} {
		if callback != nil {
			set(names.url, callback.URL)
			setRequest(names, &callback.Request, callback.Delay)
		}
	}
	set("Upstash-Label", strings.Join(message.Texts(d.Labels), ", "))
	set("Upstash-Redact-Fields", formatRedaction(d.Redaction))
	if d.Flow != nil {
		set(flowKeyOption, message.Text(d.Flow.Key))
		set(flowValueOption, formatFlow(d.Flow))
	}
	return options
}

const flowKeyOption, flowValueOption = "Upstash-Flow-Control-Key", "Upstash-Flow-Control-Value"

// OwnOptions is OptionsOf without those that d would have anyway, from its group's defaults or from duepost's.
func OwnOptions(c *route.Call, d *message.Draft, defaults http.Header) http.Header {
	all := OptionsOf(d)
	given := func(own http.Header) http.Header {
		trial := c.NewDraft(nil)
		_ = ApplyOptions(c, trial, own, defaults) // the defaults that still read are all that can match
		return OptionsOf(trial)
	}
	// A callback's defaults show only once it has a URL, and follow the message's retries.
	leading := http.Header{}
	for _, name := range []string{callbackOptions.url, failureCallbackOptions.url, messageOptions.retries} {
		if all[name] != nil {
			leading[name] = all[name]
		}
	}
	alone, led := given(nil), given(leading)
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(name string, values []string) bool {
		if leading[name] != nil {
			return slices.Equal(values, alone[name])
		}
		return slices.Equal(values, led[name])
	})
	if own[flowKeyOption] != nil || own[flowValueOption] != nil { // they go together
		own[flowKeyOption], own[flowValueOption] = all[flowKeyOption], all[flowValueOption]
	}
	if d.Delay == 0 && alone[messageOptions.delay] != nil {
		own.Set(messageOptions.delay, "0")
	}
	return own
}

// formatDuration writes what message.ParseDuration reads, and nothing for zero.
func formatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return ""
	case d < time.Second:
		return strconv.FormatFloat(float64(d)/float64(time.Millisecond), 'f', -1, 64) + "ms"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func formatFlow(f *message.Flow) (text string) {
	if f.Parallelism != 0 {
		text += fmt.Sprintf("parallelism=%d, ", f.Parallelism)
	}
	if f.Rate != 0 {
		text += fmt.Sprintf("rate=%d, ", f.Rate)
	}
	return text + "period=" + formatDuration(f.Period)
}

func formatRedaction(r message.Redaction) string {
	var fields []string
	if r.Body {
		fields = append(fields, "body")
	}
	for _, name := range r.Headers {
		fields = append(fields, "header["+name+"]")
	}
	if r.AllHeaders {
		fields = append(fields, "headers")
	}
	return strings.Join(fields, ", ")
}
