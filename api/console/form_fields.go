package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
)

// formField is one field of a requestForm.
type formField struct {
	Name, Label, Hint string
	Choices           []string
	// option is the publish option that it stands for. One that ends in a hyphen starts the names of headers.
	option string
}

// HoldsHeaders reports whether the field has a header on each line.
func (f formField) HoldsHeaders() bool { return strings.HasSuffix(f.option, "-") }

func callbackFields(name, label, option string) []formField {
	return []formField{
		{Name: name, Label: label, Hint: "https://example.com/result", option: option},
		{Name: name + "-method", Label: label + " method", Choices: message.Methods, option: option + "-Method"},
		{Name: name + "-headers", Label: label + " headers", option: option + "-Forward-"},
		{Name: name + "-retries", Label: label + " retries", option: option + "-Retries"},
		{Name: name + "-retry-delay", Label: label + " retry delay", option: option + "-Retry-Delay"},
		{Name: name + "-timeout", Label: label + " timeout", option: option + "-Timeout"},
		{Name: name + "-delay", Label: label + " delay", option: option + "-Delay"},
	}
}

var formFields = slices.Concat([]formField{
	{Name: "id", Label: "Id"},
	{Name: "cron", Label: "Cron expression", option: "Upstash-Cron"},
	{Name: "skip-if-running", Label: "Skip a tick while the last run is unfinished"},
	{Name: "destination", Label: "Destination"},
	{Name: "method", Label: "Method", Choices: message.Methods, option: "Upstash-Method"},
	{Name: "headers", Label: "Headers", Hint: "Name: value", option: "Upstash-Forward-"},
	{Name: "body", Label: "Body"},
	{Name: "retries", Label: "Retries", Hint: "Default", option: "Upstash-Retries"},
	{Name: "delay", Label: "Delay", Hint: "30s", option: "Upstash-Delay"},
	{Name: "label", Label: "Labels", Hint: "reports, daily", option: "Upstash-Label"},
	{Name: "queue", Label: "Queue"},
	{Name: "timeout", Label: "Timeout", Hint: "30s", option: "Upstash-Timeout"},
	{Name: "retry-delay", Label: "Retry delay", Hint: "1000 * pow(2, retried)", option: "Upstash-Retry-Delay"},
	{Name: "flow-key", Label: "Flow-control key", option: "Upstash-Flow-Control-Key"},
	{Name: "flow-limits", Label: "Flow-control limits", Hint: "parallelism=5, rate=10, period=1m", option: "Upstash-Flow-Control-Value"},
	{Name: "redact", Label: "Redact", Hint: "body, header[X-Key]", option: "Upstash-Redact-Fields"},
},
	callbackFields("callback", "Callback", "Upstash-Callback"),
	callbackFields("failure-callback", "Failure callback", "Upstash-Failure-Callback"),
)

// labelled calls the field that a refusal is about what the form calls it.
func labelled(err error) error {
	refusal, ok := errors.AsType[*apps.Error](err)
	if !ok || refusal.Field == "" {
		return err
	}
	for _, f := range formFields {
		if refusal.Field == f.Name || refusal.Field == f.option || strings.EqualFold(refusal.Field, f.Label) {
			return withLabel(refusal, f.Label)
		}
	}
	if strings.Contains(refusal.Field, "-") { // an option that the form lacks
		return &apps.Error{Kind: refusal.Kind, Field: "The URL group's defaults", Reason: refusal.Reason}
	}
	return refusal
}

// relabelled is labelled for a form with labels of its own, by the API's names for the fields.
func relabelled(err error, labels map[string]string) error {
	if refusal, ok := errors.AsType[*apps.Error](err); ok && labels[refusal.Field] != "" {
		return withLabel(refusal, labels[refusal.Field])
	}
	return err
}

// withLabel names a refusal's field once: a reason may begin with the label, or with its last words.
func withLabel(refusal *apps.Error, label string) error {
	for words := strings.Fields(strings.ToLower(label)); len(words) > 0; words = words[1:] {
		if reason, repeats := strings.CutPrefix(refusal.Reason, strings.Join(words, " ")+" "); repeats {
			return &apps.Error{Kind: refusal.Kind, Field: label, Reason: reason}
		}
	}
	return &apps.Error{Kind: refusal.Kind, Field: label, Reason: refusal.Reason}
}
