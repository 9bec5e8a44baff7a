package apply

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
)

const zonePrefix = "CRON_TZ="

func (a *app) scheduleKind(entries []*manifest.Schedule) *kind {
	return &kind{
		section: "schedules", noun: "schedule", nameKey: "id", limit: message.MaxSchedules,
		declared: declare(entries, func(s *manifest.Schedule) *string { return &s.ID }, a.checkSchedule),
		load:     a.loadSchedules,
		remove:   func(ctx context.Context, id string) error { return schedules.Delete(ctx, a.Caller, id) },
	}
}

func (a *app) loadSchedules(ctx context.Context) (map[string]*thing, error) {
	things := map[string]*thing{}
	for s, err := range schedules.List(ctx, a.App) {
		if err != nil {
			return nil, err
		}
		uses := []string{recordKey(groupSection, s.Content.Group), recordKey(queueSection, s.Content.Queue)}
		things[s.ID] = &thing{created: s.CreatedAt, uses: uses, describe: func(ctx context.Context) (any, []string, error) {
			if s.Content.Damage != "" {
				return nil, nil, nil
			}
			body, err := queue.HeldBody(ctx, a.App, &s.Content)
			entry, secrets := a.describeSchedule(s.ID, &s.Plan, body)
			return entry, secrets, err
		}}
	}
	return things, nil
}

func (a *app) describeSchedule(id string, plan *schedules.Plan, body []byte) (entry *manifest.Schedule, secrets []string) {
	content := &plan.Content
	entry = &manifest.Schedule{
		ID: id, Cron: plan.Cron, Destination: cmp.Or(content.Group, content.URL), Body: string(body), SkipIfRunning: textIf(plan.SkipIfRunning, "true"),
	}
	if rest, hasZone := strings.CutPrefix(plan.Cron, zonePrefix); hasZone && strings.Contains(rest, " ") {
		entry.Timezone, entry.Cron, _ = strings.Cut(rest, " ")
	}

	// A schedule keeps the defaults that its group had when it was made. If those
	// are not the group's any more, it stands on its own, and any of its headers may be the group's secret.
	defaults, hidden := plan.Defaults, content.Redaction
	if group := a.groups[content.Group]; group == nil || !maps.EqualFunc(group.Defaults, defaults, slices.Equal) {
		defaults, entry.GroupDefaults = nil, textIf(group != nil, "false")
		hidden.AllHeaders = hidden.AllHeaders || len(plan.Defaults) > 0
	}
	own := a.options.Own(&message.Draft{Content: *content, Delay: plan.Delay}, defaults)
	entry.Options = manifest.OptionsOf(own)
	entry.Queue = content.Queue
	if secrets = secretOptions("", own, hidden); hidden.Body {
		secrets = append(secrets, "body")
	}
	return entry, secrets
}

func (a *app) checkSchedule(s *manifest.Schedule, r *report) (any, step) {
	r.add("id", message.CheckName(s.ID))
	plan := schedules.Plan{Cron: checkCron(s, r), SkipIfRunning: r.boolean("skipIfRunning", s.SkipIfRunning, false)}

	addressed := a.NewDraft([]byte(s.Body))
	group, err := a.groups.Address(a.Caller, addressed, strings.TrimSpace(s.Destination))
	r.add("destination", err)
	if r.boolean("groupDefaults", s.GroupDefaults, true) && group != nil {
		plan.Defaults = group.Defaults
	}
	r.options("", &s.Options, func(header http.Header) error {
		d := *addressed
		err := a.options.Schedule(&d, header, plan.Defaults)
		plan.Content, plan.Delay = d.Content, d.Delay
		return cmp.Or(err, queue.CheckContent(a.Caller, &d.Content))
	})

	stored, _ := a.describeSchedule(s.ID, &plan, plan.Content.Body)
	return stored, func(ctx context.Context) error { return schedules.Put(ctx, a.Caller, s.ID, plan, schedules.KeepPause) }
}

// checkCron returns the expression with its zone.
func checkCron(s *manifest.Schedule, r *report) string {
	expression, zone := strings.TrimSpace(s.Cron), strings.TrimSpace(s.Timezone)
	if zone != "" {
		if _, err := cron.LoadLocation(zone); err != nil {
			r.add("timezone", err)
		} else if strings.Contains(strings.ToUpper(expression), "TZ=") {
			r.addf("timezone", "the cron expression has a time zone too: give only one")
		} else if expression != "" {
			expression = zonePrefix + zone + " " + expression
		}
	}
	if expression == "" {
		r.addf("cron", "a schedule needs a cron expression")
	} else if _, err := cron.ParseNew(expression); err != nil {
		r.add("cron", err)
	}
	return expression
}
