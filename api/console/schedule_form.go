package console

import (
	"cmp"
	"strconv"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
)

const newScheduleTitle = "New schedule"

// Timetable previews the form's cron expression.
func (f requestForm) Timetable() timetable { return previewOf(f.Cron) }

func showScheduleForm(p *page) error {
	form := blankForm
	form.Cron = "0 9 * * MON-FRI"
	return p.show("schedule-form", newScheduleTitle, form)
}

func createSchedule(p *page) error {
	form := p.readForm()
	id := cmp.Or(form.ID, schedules.NewID())
	d, _, err := p.draft(&form)
	if err == nil {
		err = schedules.Create(p.Ctx(), p.Caller, id, schedules.Plan{Cron: form.Cron, Content: d.Content, Delay: d.Delay})
	}
	if err != nil {
		return p.showAgain("schedule-form", newScheduleTitle, form, err)
	}
	return p.finish(root+"/schedules/"+escaped(id), "The schedule is running.", nil)
}

// formOf fills the form in with what may be shown of a schedule.
func (p *page) formOf(s *schedules.Schedule) (requestForm, error) {
	content, err := queue.Redacted(p.Ctx(), p.Caller, &s.Content)
	form := requestForm{
		ID: s.ID, Cron: s.Cron, Editing: true, Destination: content.URL, Method: content.Method, Headers: formatHeaders(content.Header),
		Retries: strconv.Itoa(content.Retries), KeepsBody: len(content.Body) > maxBodyOnPage || !isText(content.Body),
	}
	if content.URL == "" {
		form.Destination = content.Group
	}
	if !form.KeepsBody {
		form.Body = withPlainLineEnds(string(content.Body))
	}
	return form, err
}

func showEditForm(p *page) error {
	s, err := schedules.Get(p.Ctx(), p.App, p.Param("id"))
	if err != nil {
		return err
	}
	form, err := p.formOf(s)
	if err != nil {
		return err
	}
	return p.show("schedule-form", "Edit "+s.ID, form)
}

func editSchedule(p *page) error {
	s, err := schedules.Get(p.Ctx(), p.App, p.Param("id"))
	if err != nil {
		return err
	}
	before, err := p.formOf(s)
	if err != nil {
		return err
	}
	form := p.readForm()
	form.ID, form.Editing, form.KeepsBody = s.ID, true, before.KeepsBody

	r, err := p.request(&form)
	changes := schedules.Changes{Cron: form.Cron, Destination: form.Destination, Method: r.Method, Retries: r.Retries, Header: r.Header}
	if form.Body != before.Body && !form.KeepsBody {
		changes.Body = &form.Body
	}
	if err == nil {
		err = schedules.Edit(p.Ctx(), p.Caller, s.ID, changes)
	}
	if err != nil {
		return p.showAgain("schedule-form", "Edit "+s.ID, form, err)
	}
	return p.finish(root+"/schedules/"+escaped(s.ID), "The schedule is saved.", nil)
}
