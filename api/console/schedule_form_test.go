package console_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// edit submits the form of the schedule s as it was shown, but for changes.
func (b *browser) edit(changes form) view {
	const path = "/console/schedules/s/edit"
	v := b.get(path)
	fields := form{"method": "POST"}
	for _, name := range []string{"cron", "destination", "retries"} {
		fields[name] = v.all(`name="` + name + `" value="([^"]*)"`)[0]
	}
	for _, name := range []string{"headers", "body"} {
		text := strings.Join(v.all(`(?s)<textarea name="`+name+`"[^>]*>\n(.*?)</textarea>`), "")
		fields[name] = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(text)
	}
	maps.Copy(fields, changes)
	return b.post(path, fields)
}

func TestEditingAScheduleKeepsWhatWasNotChanged(t *testing.T) {
	for name, test := range map[string]struct {
		header rig.Header
		body   string
	}{
		"redacted":        {redacted(rig.Header{}), secret},
		"large":           {rig.Header{"Upstash-Timeout": "7s", "Upstash-Delay": "1m", "Upstash-Label": "l"}, strings.Repeat("x", 200_000)},
		"mixed line ends": {rig.Header{"Content-Type": "text/plain"}, "\na\r\nb\rc"},
	} {
		t.Run(name, func(t *testing.T) {
			r, b := open(t)
			test.header["Upstash-Cron"], test.header["Upstash-Schedule-Id"] = "0 0 29 2 *", "s"
			r.Post("/v2/schedules/"+nowhere, test.header, test.body).OK()
			r.Post("/v2/schedules/s/pause", nil, "").OK()
			want := r.Get("/v2/schedules/s").Object()
			want["cron"] = "0 0 2 2 *"

			require.Empty(t, b.edit(form{"cron": "0 0 2 2 *"}).problem())

			assert.Equal(t, want, r.Get("/v2/schedules/s").Object()) // a stand-in is a hash of the value
		})
	}
}

func TestABadEditIsRefusedWithItsCause(t *testing.T) {
	r, b := open(t)
	furnish(t, r)
	before := r.Get("/v2/schedules/s").Object()
	standIn := before["body"].(string)

	for cause, changes := range map[string]form{
		"retries must be":     {"retries": "many"},
		"Name: value":         {"headers": "no colon"},
		"redacted X-Other":    {"headers": "X-Other: " + standIn},
		"redacted body":       {"body": standIn + " and more"},
		"another destination": {"destination": nowhere + "/mine"},
	} {
		assert.Contains(t, b.edit(changes).problem(), cause)
	}
	taken := form{"id": "s", "cron": "* * * * *", "destination": nowhere, "method": "POST"}
	assert.Contains(t, b.post("/console/new-schedule", taken).problem(), "already")
	assert.Equal(t, before, r.Get("/v2/schedules/s").Object())

	assert.Empty(t, b.edit(form{"destination": "g", "headers": "X-Key: new", "body": "new"}).problem())
}
