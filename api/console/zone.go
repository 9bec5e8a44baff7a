package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/duepost/duepost/internal/cron"
)

const (
	// zoneCookie is set by the script, to the name of the browser's time zone.
	zoneCookie = "duepost-zone"

	exactLayout = "2006-01-02 15:04:05.000 MST"
	// pickerLayout is how a date picker writes a time.
	pickerLayout = "2006-01-02T15:04"
)

// Zone is the time zone in which the page shows times and reads them: the browser's, or else UTC.
func (p *page) Zone() *time.Location {
	name, _ := p.Cookie(zoneCookie) // none is no zone's name
	if zone, err := cron.LoadLocation(name); err == nil {
		return zone
	}
	return time.UTC
}

// exact writes a time in the page's zone.
func (p *page) exact(t time.Time) string { return t.In(p.Zone()).Format(exactLayout) }

// parseTime reads a time in the page's zone, as a person or a date picker writes it.
func (p *page) parseTime(text string) (time.Time, error) {
	first, _, err := parsePeriod(text, p.Zone())
	return first, err
}

// parsePeriod returns the first and last millisecond of the day, minute or second
// that text names. A time with an offset, as a program writes it, is one instant.
func parsePeriod(text string, zone *time.Location) (first, last time.Time, err error) {
	plain, isUTC := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(text)), " UTC")
	if plain = strings.Replace(plain, " ", "T", 1); isUTC {
		zone = time.UTC
	}
	if t, err := time.Parse(time.RFC3339, plain); err == nil {
		return t, t, nil
	}
	if t, err := time.ParseInLocation(time.DateOnly, plain, zone); err == nil {
		return t, t.AddDate(0, 0, 1).Add(-time.Millisecond), nil
	}
	if t, err := time.ParseInLocation(pickerLayout, plain, zone); err == nil {
		return t, t.Add(time.Minute - time.Millisecond), nil
	}
	t, err := time.ParseInLocation(pickerLayout+":05", plain, zone)
	switch {
	case err != nil:
		return first, last, fmt.Errorf("%.40q is not a time such as 2030-01-31 09:00", text)
	case strings.Contains(plain, "."):
		return t, t, nil
	}
	return t, t.Add(time.Second - time.Millisecond), nil
}

// zoneFormats are the functions of templates that depend on the zone.
func zoneFormats(zone *time.Location) template.FuncMap {
	return template.FuncMap{"zone": zone.String, "exact": func(t time.Time) string { return t.In(zone).Format(exactLayout) }}
}

type zonedTemplate struct {
	page *template.Template
	zone string
}

var zonedTemplates, _ = lru.New[zonedTemplate, *template.Template](256) // fails only for a size below 1

// inZone returns a copy of a page's template that writes times in zone. A part
// is given only its own data, so the zone has to come with the functions.
func inZone(page *template.Template, zone *time.Location) *template.Template {
	key := zonedTemplate{page, zone.String()}
	zoned, cached := zonedTemplates.Get(key)
	if !cached {
		zoned = template.Must(page.Clone()).Funcs(zoneFormats(zone))
		zonedTemplates.Add(key, zoned)
	}
	return zoned
}
