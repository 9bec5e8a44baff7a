package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
)

const newScheduleTitle = "New schedule"

type scheduleForm struct {
	requestForm
	Editing bool
	// Version is the one that is being edited, and Began the digests of its fields as they were shown.
	Version, Began string
	Conflicts      []conflict
}

// conflict is a field that someone else has changed since the form was opened.
type conflict struct {
	Label, Saved string
	Typed        string
	Edited       bool // in this form too
}

// Timetable previews the form's cron expression.
func (f scheduleForm) Timetable() timetable { return previewOf(f.Values["cron"]) }

func (f requestForm) plan(d *message.Draft, group *groups.Group) schedules.Plan {
	return schedules.Plan{Cron: f.Values["cron"], Content: d.Content, Delay: d.Delay, SkipIfRunning: f.Has("skip-if-running"), Defaults: defaultsOf(group)}
}

func showScheduleForm(p *page) error {
	return p.show("schedule-form", newScheduleTitle, scheduleForm{requestForm: requestForm{Values: map[string]string{"cron": "0 9 * * MON-FRI"}}})
}

func createSchedule(p *page) error {
	form := p.readForm()
	id := cmp.Or(form.Values["id"], schedules.NewID())
	d, group, err := p.newDraft(form)
	if err == nil {
		err = schedules.Create(p.Ctx(), p.Caller, id, form.plan(d, group))
	}
	if err != nil {
		return p.showAgain("schedule-form", newScheduleTitle, scheduleForm{requestForm: form}, labelled(err))
	}
	return p.finish(root+"/schedules/"+escaped(id), "The schedule is running.", nil)
}

// inherited returns the defaults that a schedule took from its group. For one that does not record them, they are the group's now.
func (p *page) inherited(s *schedules.Schedule) (http.Header, error) {
	if s.Defaults != nil || s.Content.Group == "" {
		return s.Defaults, nil
	}
	group, err := groups.Get(p.Ctx(), p.App, s.Content.Group)
	if errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
		err = nil
	}
	return defaultsOf(group), err
}

// formOf fills the form in with what may be shown of a schedule's own options.
func (p *page) formOf(s *schedules.Schedule) (form scheduleForm, err error) {
	shown, err := queue.Redacted(p.Ctx(), p.Caller, &s.Content)
	if err != nil {
		return form, err
	}
	defaults, err := p.inherited(s)
	if err != nil {
		return form, err
	}
	options := qstash.OwnOptions(p.Call, &message.Draft{Content: s.Content, Delay: s.Delay}, defaults)
	for name, values := range qstash.OptionsOf(&message.Draft{Content: shown, Delay: s.Delay}) {
		if options[name] != nil {
			options[name] = values
		}
	}

	form.Editing, form.Version, form.KeepsBody = true, s.Version, len(shown.Body) > maxBodyOnPage || !isText(shown.Body)
	form.Values = map[string]string{
		"cron": s.Cron, "destination": cmp.Or(shown.URL, shown.Group), "queue": shown.Queue, "skip-if-running": pick(s.SkipIfRunning, "yes", ""),
	}
	form.setOptions(options)
	if !form.KeepsBody {
		form.Values["body"] = withPlainLineEnds(string(shown.Body))
	}
	for _, field := range formFields {
		form.Began += digest(field.Name, form.Values[field.Name]) + " "
	}
	return form, nil
}

func digest(name, value string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name+"="+value)))
}

// catchUp moves the form on to a later version. The fields that were not edited
// take that version's values, so that saving again undoes nothing unseen.
func (f *scheduleForm) catchUp(saved scheduleForm) {
	for _, field := range formFields {
		now, typed := saved.Values[field.Name], f.Values[field.Name]
		if now == typed || strings.Contains(f.Began, digest(field.Name, now)) {
			continue
		}
		edited := !strings.Contains(f.Began, digest(field.Name, typed))
		f.Conflicts = append(f.Conflicts, conflict{field.Label, now, typed, edited})
		if !edited {
			f.Values[field.Name] = now
		}
	}
	f.Version, f.Began, f.KeepsBody = saved.Version, saved.Began, saved.KeepsBody && !f.Has("body")
}

func (p *page) scheduleToEdit() (*schedules.Schedule, scheduleForm, error) {
	s, err := schedules.Get(p.Ctx(), p.App, p.Param("id"))
	if err != nil {
		return nil, scheduleForm{}, err
	}
	form, err := p.formOf(s)
	return s, form, err
}

func showEditForm(p *page) error {
	s, form, err := p.scheduleToEdit()
	if err != nil {
		return err
	}
	return p.show("schedule-form", "Edit "+s.ID, form)
}

func editSchedule(p *page) error {
	id := p.Param("id")
	form := scheduleForm{requestForm: p.readForm(), Editing: true, Version: p.field("version"), Began: p.field("began")}
	s, before, err := p.scheduleToEdit()
	if err == nil {
		form.KeepsBody = before.KeepsBody && !form.Has("body")
		err = p.save(s, before, form)
	}
	if err == nil {
		return p.finish(root+"/schedules/"+escaped(id), "The schedule is saved.", nil)
	}
	if _, saved, unread := p.scheduleToEdit(); unread == nil && saved.Version != form.Version {
		form.catchUp(saved)
		err = schedules.ErrChanged
	}
	return p.showAgain("schedule-form", "Edit "+id, form, labelled(err))
}

func (p *page) save(s *schedules.Schedule, before, form scheduleForm) error {
	form.Values = maps.Clone(form.Values) // what is put in below must not be shown
	isKept := func(name string) bool { return form.Values[name] == before.Values[name] }
	if !isKept("destination") && s.Defaults == nil {
		if err := p.dropGroupHeaders(s, before.requestForm, form.requestForm); err != nil {
			return err
		}
	}
	// A URL that is left as it read keeps its password.
	for name, url := range map[string]string{
		"destination":      s.Content.URL,
		"callback":         cmp.Or(s.Content.Callback, &message.Callback{}).URL,
		"failure-callback": cmp.Or(s.Content.FailureCallback, &message.Callback{}).URL,
	} {
		if url != "" && form.Values[name] != "" && isKept(name) {
			form.Values[name] = url
		}
	}
	d, group, err := p.draft(form.requestForm)
	if err != nil {
		return err
	}
	return schedules.Edit(p.Ctx(), p.Caller, s.ID, schedules.Changes{Plan: form.plan(d, group), Version: form.Version, KeepsBody: isKept("body")})
}

// dropGroupHeaders is for a schedule that leaves its group with no record of what it took
// from it. An unedited header that the group sets too may be an older value of the group's.
func (p *page) dropGroupHeaders(s *schedules.Schedule, before, form requestForm) error {
	defaults, unread := p.inherited(s)
	was, _ := before.options() // which was written by setOptions
	options, err := form.options()
	if err := cmp.Or(unread, err); err != nil {
		return err
	}
	maps.DeleteFunc(options, func(name string, values []string) bool {
		return strings.Contains(name, "-Forward-") && defaults[name] != nil && slices.Equal(values, was[name])
	})
	form.setOptions(options)
	return nil
}
