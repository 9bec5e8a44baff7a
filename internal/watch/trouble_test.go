package watch

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/notice"
)

func TestWhenNoticesAreDue(t *testing.T) {
	t.Parallel()
	bad := func(seconds int) string { return strings.Repeat("x", seconds) }
	good := func(seconds int) string { return strings.Repeat(".", seconds) }
	for name, c := range map[string]struct {
		seconds string
		want    []notice.State
	}{
		"blips":     {strings.Repeat(bad(4)+good(1), 100), nil},
		"an outage": {bad(10) + good(10), []notice.State{notice.Firing, notice.Resolved}},
		"two days":  {bad(47*3600) + good(10), []notice.State{notice.Firing, notice.Reminder, notice.Resolved}},
		"flapping":  {strings.Repeat(bad(30)+good(30), 200) + good(900), []notice.State{notice.Firing, notice.Resolved, notice.Firing, notice.Resolved}},
	} {
		var tracked trouble
		var sent []notice.State
		now := time.Now()
		for _, second := range c.seconds {
			var found finding
			if now = now.Add(time.Second); second == 'x' {
				found.Summary = "down"
			}
			tracked.see(found, now, defaultPace.Settle)
			if state := tracked.due(now, defaultPace); state != "" {
				sent = append(sent, state)
				tracked.told(state, now)
			}
		}
		assert.Equal(t, c.want, sent, name)
	}
}
