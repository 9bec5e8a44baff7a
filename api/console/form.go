package console

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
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
	if err := message.CheckHeader(header); err != nil {
		return nil, route.Invalid("headers: %v", err)
	}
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

// request is the call that hands the form to the route at path, with further options.
func (f *requestForm) request(path string, options map[string]string) (request, error) {
	forwarded, err := parseHeaders(f.Headers)
	if err != nil {
		return request{}, err
	}
	if !strings.Contains(f.Destination, "://") && strings.ContainsAny(f.Destination, ":/?") {
		return request{}, route.Invalid("the destination must start with http:// or https://, or be the name of a URL group")
	}

	header := http.Header{"Upstash-Method": {f.Method}, "Upstash-Retries": {f.Retries}, "Upstash-Delay": {f.Delay}, "Upstash-Label": {f.Label}}
	for name, value := range options {
		header.Set(name, value)
	}
	for name, values := range forwarded {
		header["Upstash-Forward-"+name] = values
	}
	return request{http.MethodPost, path + escaped(f.Destination), header, []byte(f.Body)}, nil
}
