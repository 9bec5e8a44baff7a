package console

import (
	"encoding/json"
	"errors"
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
// A field that is left empty takes the URL group's default, or else duepost's.
type requestForm struct {
	Values map[string]string // by the names of formFields
	// KeepsBody means that the body is too large or too odd for a text field.
	KeepsBody bool
}

// filledField is a field for a template to draw.
type filledField struct {
	formField
	Value string
}

// Field returns the field with a name.
func (f requestForm) Field(name string) (filledField, error) {
	i := slices.IndexFunc(formFields, func(field formField) bool { return field.Name == name })
	if i < 0 {
		return filledField{}, fmt.Errorf("there is no field %s", name)
	}
	return filledField{formFields[i], f.Values[name]}, nil
}

// Callbacks start the names of the two callbacks' fields.
func (requestForm) Callbacks() []string { return []string{"callback", "failure-callback"} }

// Has reports whether a field whose name starts with one of prefixes is filled in.
func (f requestForm) Has(prefixes ...string) bool {
	for name, value := range f.Values {
		if value != "" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return false
}

func (p *page) readForm() requestForm {
	values := map[string]string{}
	for _, field := range formFields {
		values[field.Name] = withPlainLineEnds(p.field(field.Name))
	}
	values["body"] = withPlainLineEnds(p.PostForm("body"))
	return requestForm{Values: values}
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
			return nil, errors.New("write one on each line, as Name: value")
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

// options returns the publish options that are filled in.
func (f requestForm) options() (http.Header, error) {
	options := http.Header{}
	for _, field := range formFields {
		switch value := f.Values[field.Name]; {
		case field.option == "" || value == "":
		case field.HoldsHeaders():
			header, err := parseHeaders(value)
			if err != nil {
				return nil, apps.InvalidField(field.Name, err)
			}
			for name, values := range header {
				options[field.option+name] = values
			}
		default:
			options.Set(field.option, value)
		}
	}
	return options, nil
}

// setOptions is the reverse of options.
func (f requestForm) setOptions(options http.Header) {
	for _, field := range formFields {
		if field.HoldsHeaders() {
			header := http.Header{}
			for option, values := range options {
				if name, ok := strings.CutPrefix(option, field.option); ok {
					header[name] = values
				}
			}
			f.Values[field.Name] = strings.TrimSpace(formatHeaders(header))
		} else if values := options[field.option]; len(values) > 0 {
			f.Values[field.Name] = values[0]
		}
	}
}

// draft reads the form as a message. For a group it returns that too, and the draft has the group's defaults.
func (p *page) draft(f requestForm) (*message.Draft, *groups.Group, error) {
	destination := f.Values["destination"]
	if !strings.Contains(destination, "://") && strings.ContainsAny(destination, ":/?") {
		return nil, nil, route.Invalid("the destination must start with http:// or https://, or be the name of a URL group")
	}
	options, err := f.options()
	if err != nil {
		return nil, nil, err
	}
	d := p.NewDraft([]byte(f.Values["body"]))
	d.Queue, d.NeedsQueue = f.Values["queue"], true
	group, err := groups.Address(p.Ctx(), p.Caller, d, destination)
	if err != nil {
		return nil, nil, err
	}
	if f.Has("flow-key") != f.Has("flow-limits") && defaultsOf(group).Get("Upstash-Flow-Control-Key") == "" {
		return nil, nil, route.Invalid("flow control needs both a key and limits")
	}
	if err := qstash.ApplyOptions(p.Call, d, options, defaultsOf(group)); err != nil {
		return nil, nil, err
	}
	if (d.Callback == nil && f.Has("callback")) || (d.FailureCallback == nil && f.Has("failure-callback")) {
		return nil, nil, route.Invalid("a callback has options but no URL: give it one, or clear them")
	}
	return d, group, nil
}

// newDraft is draft for a form that began empty. It says that a body is JSON, unless the form or the group gives a type.
func (p *page) newDraft(f requestForm) (*message.Draft, *groups.Group, error) {
	d, group, err := p.draft(f)
	if err == nil && d.Header.Get("Content-Type") == "" && json.Valid(d.Body) {
		header := http.Header{"Content-Type": {"application/json"}}
		maps.Copy(header, d.Header)
		d.Header = header
	}
	return d, group, err
}

func defaultsOf(group *groups.Group) http.Header {
	if group == nil {
		return nil
	}
	return group.Defaults
}
