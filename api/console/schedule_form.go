package console

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
)

const (
	newScheduleTitle = "New schedule"
	// standInPrefix starts what RedactionKey.StandIn returns.
	standInPrefix = "REDACTED:"
)

// Timetable previews the form's cron expression.
func (f requestForm) Timetable() timetable { return previewOf(f.Cron) }

func showScheduleForm(p *page) error {
	form := blankForm
	form.Cron = "0 9 * * MON-FRI"
	return p.show("schedule-form", newScheduleTitle, form)
}

func createSchedule(p *page) error {
	form := p.readForm()
	var created struct{ ScheduleID string }
	r, err := form.request("/v2/schedules/", map[string]string{"Upstash-Cron": form.Cron, "Upstash-Schedule-Id": form.ID, "Upstash-Queue-Name": form.Queue})
	if err == nil {
		err = p.checkUnused(form.ID)
	}
	if err == nil {
		err = p.call(r, &created)
	}
	if err != nil {
		return p.showAgain("schedule-form", newScheduleTitle, form, err)
	}
	return p.finish(root+"/schedules/"+escaped(created.ScheduleID), "The schedule is running.", nil)
}

// checkUnused is needed because the API would replace the schedule that has the id.
func (p *page) checkUnused(id string) error {
	switch _, err := schedules.Get(p.Ctx(), p.App, id); {
	case err == nil:
		return route.Errorf(http.StatusConflict, "there is a schedule %s already: edit it, or choose another id", id)
	case errors.Is(err, redisx.ErrNotFound):
		return nil
	default:
		return err
	}
}

// formOf fills the form in with what may be shown of a schedule.
func (p *page) formOf(s *schedules.Schedule) (requestForm, error) {
	shown, err := p.Redacted(&s.Content)
	form := requestForm{
		ID: s.ID, Cron: s.Cron, Editing: true, Destination: shown.URL, Method: shown.Method, Headers: formatHeaders(shown.Header),
		Retries: strconv.Itoa(shown.Retries), KeepsBody: len(shown.Body) > maxBodyOnPage || !isText(shown.Body),
	}
	if shown.URL == "" {
		form.Destination = shown.Group
	}
	if !form.KeepsBody {
		form.Body = withPlainLineEnds(string(shown.Body))
	}
	return form, err
}

func showEditForm(p *page) error {
	s, err := p.readSchedule()
	if err != nil {
		return err
	}
	form, err := p.formOf(s)
	if err != nil {
		return err
	}
	return p.show("schedule-form", "Edit "+s.ID, form)
}

// editSchedule changes the stored plan. Sending it through the API would replace
// it whole, and lose the options that the form lacks and the values that are redacted.
func editSchedule(p *page) error {
	s, err := p.readSchedule()
	if err != nil {
		return err
	}
	before, err := p.formOf(s)
	if err != nil {
		return err
	}
	form := p.readForm()
	form.ID, form.Editing, form.KeepsBody = s.ID, true, before.KeepsBody

	if err = p.applyEdit(&s.Plan, before, form); err == nil {
		err = schedules.Put(p.Ctx(), p.App, s.ID, s.Plan)
	}
	if err != nil {
		return p.showAgain("schedule-form", "Edit "+s.ID, form, err)
	}
	return p.finish(root+"/schedules/"+escaped(s.ID), "The schedule is saved.", nil)
}

func (p *page) applyEdit(plan *schedules.Plan, before, form requestForm) (err error) {
	content := &plan.Content
	if _, err := cron.ParseNew(form.Cron); err != nil {
		return route.Invalid("%v", err)
	}
	plan.Cron = form.Cron
	if content.Method, err = message.ParseMethod(form.Method); err != nil {
		return route.Invalid("method: %v", err)
	}
	if content.Retries, err = strconv.Atoi(form.Retries); err != nil || content.Retries < 0 || content.Retries > message.MaxRetries {
		return route.Invalid("retries must be from 0 to %d", message.MaxRetries)
	}
	if form.Body != before.Body && !form.KeepsBody {
		if limit := p.console.Gate.MaxBodyBytes; int64(len(form.Body)) > limit {
			return route.Errorf(http.StatusRequestEntityTooLarge, "the body may hold up to %s", plural(limit, "byte"))
		}
		if (content.Redaction.Body && strings.Contains(form.Body, standInPrefix)) || message.IsMasked(form.Body) {
			return route.Invalid("body: leave a redacted body as it reads, or replace all of it")
		}
		content.Body, content.Blob = []byte(form.Body), nil
	}
	if err := p.editHeaders(content, form.Headers); err != nil || form.Destination == before.Destination {
		return err
	}
	// Or anyone who may edit could read them, at a destination of their own.
	if isHidden(content, form.Headers+"\n"+form.Body) {
		return route.Invalid("redacted values do not follow a schedule to another destination: type them in again")
	}
	return p.editDestination(content, form.Destination)
}

// isHidden reports whether text has something that is shown in place of one of content's secrets.
func isHidden(content *message.Content, text string) bool {
	return (!content.Redaction.IsZero() && strings.Contains(text, standInPrefix)) || message.IsMasked(text)
}

// editHeaders keeps the bytes of a value, redacted or Latin-1, that was left as it read.
func (p *page) editHeaders(content *message.Content, text string) error {
	key, err := p.RedactionKey()
	if err != nil {
		return err
	}
	header, err := parseHeaders(text)
	for name, values := range header {
		for i, value := range values {
			standsIn := func(kept string) bool {
				return content.Redaction.RedactValue(key, name, kept) == value
			}
			if kept := slices.IndexFunc(content.Header[name], standsIn); kept >= 0 {
				values[i] = content.Header[name][kept]
			} else if isHidden(content, value) {
				return route.Invalid("headers: leave the redacted %s as it reads, or replace all of its value", name)
			}
		}
		if message.IsConnectionHeader(name) {
			delete(header, name)
		}
	}
	content.Header = header
	return err
}

func (p *page) editDestination(content *message.Content, text string) error {
	if !strings.ContainsAny(text, ":/") {
		_, err := groups.Get(p.Ctx(), p.App, text)
		content.URL, content.Group = "", text
		return route.Missing(err, "URL group", text)
	}
	url, err := message.ParseDestination(text)
	if err == nil {
		err = p.console.Guard.CheckHost(url.Host)
	}
	if err != nil {
		return route.Invalid("%v", err)
	}
	content.URL, content.Group = url.Text, ""
	return nil
}
