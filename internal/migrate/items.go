package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/message"
)

func (m *Migration) groupItem(g client.Group) item {
	return item{
		kind: Group, name: g.Name, flaw: cmp.Or(checkRedaction(g.Defaults, nil), checkEndpoints(g)), exists: m.target.HasGroup,
		create: func(ctx context.Context) error {
			if len(g.Endpoints) == 0 && len(g.Defaults) > 0 {
				return m.target.SetGroupDefaults(ctx, g.Name, g.Defaults)
			}
			if err := m.target.AddEndpoints(ctx, g.Name, g.Endpoints); err != nil || len(g.Defaults) == 0 {
				return err
			}
			err := m.target.SetGroupDefaults(ctx, g.Name, g.Defaults)
			if err != nil && m.target.DeleteGroup(ctx, g.Name) != nil {
				return errors.New("it is there without its default options, so delete it first: " + err.Error())
			}
			return err
		},
	}
}

func (m *Migration) queueItem(q client.Queue) item {
	it := item{
		kind: Queue, name: q.Name, exists: m.target.HasQueue,
		create: func(ctx context.Context) error { return m.target.PutQueue(ctx, q) },
	}
	if q.Paused {
		it.note = "paused, as at the source"
	}
	return it
}

func (m *Migration) scheduleItem(s client.Schedule) item {
	message := client.Message{Destination: s.Destination, Queue: s.QueueName, Options: s.Options(), Body: s.Payload()}
	message.Options.Set("Upstash-Schedule-Id", s.ID)
	message.Options.Set("Upstash-Cron", s.Cron)
	message.Options.Set("Duepost-Paused", "true")
	_, cronErr := cron.ParseNew(s.Cron)
	it := item{
		kind: Schedule, name: s.ID, note: "paused here, running at the source", exists: m.target.HasSchedule,
		flaw: cmp.Or(checkURL(s.Destination), checkRedaction(message.Options, message.Body), message.Check(), cronErr),
		create: func(ctx context.Context) error {
			_, err := m.target.PutSchedule(ctx, message)
			return err
		},
	}
	if s.IsPaused {
		it.note = "paused, as at the source"
	}
	if message.ToGroup() {
		it.group = s.Destination
	}
	return it
}

// checkRedaction names the values that the source hides. Copied, their stand-ins
// would be delivered in their place.
func checkRedaction(options http.Header, body []byte) error {
	var hidden []string
	if isRedacted(string(body)) {
		hidden = append(hidden, "the body")
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if slices.ContainsFunc(options[name], isRedacted) {
			hidden = append(hidden, name)
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return fmt.Errorf("the source redacts %s: create it yourself, with the real values", strings.Join(hidden, ", "))
}

func checkEndpoints(g client.Group) (err error) {
	for _, endpoint := range g.Endpoints {
		err = cmp.Or(err, checkURL(endpoint.URL))
	}
	return err
}

func checkURL(url string) error {
	if !message.IsMasked(url) {
		return nil
	}
	return fmt.Errorf("the source masks a secret in %s: create it yourself, with the real URL", url)
}

// isRedacted knows a stand-in by its prefix alone, as QStash does not say how it spells the hash.
func isRedacted(value string) bool {
	return strings.HasPrefix(value, "REDACTED:") || message.IsMasked(value)
}
