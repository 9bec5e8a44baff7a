package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
)

// requestForm is a request as a person fills it in, for a message or a schedule.
type requestForm struct {
	Destination, Method, Headers, Body string
	Retries, Delay, Label, Queue       string

	// A schedule's.
	ID, Cron string
	Editing  bool
	// KeepsBody means that the body is too large or too odd for a text field.
	KeepsBody bool
}

var blankForm = requestForm{Method: http.MethodPost, Headers: "Content-Type: application/json", Retries: "3"}

// Methods are the choices for the form's method.
func (requestForm) Methods() []string { return message.Methods }

func (p *page) readForm() requestForm {
	return requestForm{
		Destination: p.field("destination"), Method: p.field("method"), Headers: p.field("headers"), Body: withPlainLineEnds(p.PostForm("body")),
		Retries: p.field("retries"), Delay: p.field("delay"), Label: p.field("label"), Queue: p.field("queue"), ID: p.field("id"), Cron: p.field("cron"),
	}
}

// withPlainLineEnds undoes what browsers do to a text field.
func withPlainLineEnds(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

func parseHeaders(text string) (http.Header, error) {
	header := http.Header{}
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(line, ":")
		if ok {
			header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if strings.TrimSpace(line) != "" {
			return nil, route.Invalid("headers: write one on each line, as Name: value")
		}
	}
	maps.DeleteFunc(header, func(name string, _ []string) bool { return message.IsConnectionHeader(name) })
	return header, nil
}

func formatHeaders(header http.Header) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			fmt.Fprintf(&text, "%s: %s\n", name, value)
		}
	}
	return text.String()
}

// request reads the form's method, retries and headers.
func (p *page) request(f *requestForm) (r message.Request, err error) {
	r.Method = strings.ToUpper(cmp.Or(f.Method, http.MethodPost))
	if r.Retries = message.DefaultRetries; f.Retries != "" {
		r.Retries = p.number("retries")
	}
	r.Header, err = parseHeaders(f.Headers)
	return r, err
}

// draft reads the form as a message. For a group it returns that too, and the draft has the group's defaults.
func (p *page) draft(f *requestForm) (d *message.Draft, group *groups.Group, err error) {
	d = p.NewDraft([]byte(f.Body))
	d.Queue, d.Labels = f.Queue, qstash.SplitLists(message.Texts([]string{f.Label}))
	if d.Request, err = p.request(f); err != nil {
		return nil, nil, err
	}
	if d.Delay, err = message.ParseDelay(cmp.Or(f.Delay, "0")); f.Cron != "" && f.Delay != "" {
		d.Delay, err = message.ParseDuration(f.Delay, message.MaxDelay) // below zero would be before the tick
	}
	if err != nil {
		return nil, nil, apps.InvalidField("delay", err)
	}
	if !strings.Contains(f.Destination, "://") && strings.ContainsAny(f.Destination, ":/?") {
		return nil, nil, route.Invalid("the destination must start with http:// or https://, or be the name of a URL group")
	}
	if group, err = groups.Address(p.Ctx(), p.Caller, d, f.Destination); group != nil {
		err = qstash.ApplyDefaults(p.Call, group, d, f.Cron != "")
	}
	return d, group, err
}
