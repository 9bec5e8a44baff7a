package history_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// twins are an app with no database, and one with a database whose store is given the
// same writes. So their entries have the same ids, and a cursor of one is good for the other.
type twins struct {
	*rand.Rand
	t             *testing.T
	plain, copied *fixture.Fixture
	mirrored      string // the last entry
	states        map[string]string
	ids           []string
	claims        []queue.Claim
}

func TestAnAppAnswersAlikeWithAndWithoutADatabase(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &twins{Rand: rand.New(rand.NewPCG(seed, 18)), t: t, plain: fixture.NewWithDatabase(t, ""), copied: withDatabase(t), mirrored: "0-0", states: map[string]string{}}
			for round := range 40 {
				w.act()
				w.mirror()
				if w.copyOrTrim(); round%4 == 3 {
					w.compare()
				}
			}
			copyAll(w.copied)
			require.Zero(t, tailLength(w.copied))
			for range 6 {
				w.compare()
			}
		})
	}
}

func (w *twins) pick(values ...string) string {
	return values[w.IntN(len(values))]
}

func (w *twins) act() {
	ctx, app := w.t.Context(), w.plain.App
	var drafts []*message.Draft
	for range 1 + w.IntN(4) {
		drafts = append(drafts, fixture.Draft(func(d *message.Draft) {
			d.URL, d.Labels = w.pick("https://a.test/x", "https://ann:secret@b.test:8443/y"), []string{w.pick("red", "green", "blue")}
			// Large enough for batches of several blocks, and for blobs.
			d.Body = []byte(`{"fruit": "` + w.pick("Apple", "pear") + `"}` + strings.Repeat(" ", []int{0, 4000, 4000, 5000}[w.IntN(4)]))
			d.Queue, d.Redaction.Body, d.Delay = w.pick("", "", "", "line"), w.IntN(8) == 0, time.Duration(w.IntN(6)/5)*time.Hour
		}))
	}
	for _, receipt := range must(queue.Publish(ctx, app, drafts...)) {
		w.ids = append(w.ids, receipt.ID)
	}
	if w.IntN(3) > 0 {
		w.claims = append(w.claims, w.plain.ClaimAll()...)
	}
	for range w.IntN(len(w.claims) + 1) {
		outcome := []message.Outcome{
			{Verdict: message.Succeeded, Response: message.Response{Status: 200, Body: []byte("thanks")}},
			{Verdict: message.Succeeded, Response: message.Response{Status: 204}},
			{Verdict: message.TryAgain, Response: message.Response{Status: 503, Failure: "busy"}},
			{Verdict: message.GiveUp, Response: message.Response{Status: 500, Failure: "broken"}},
		}[w.IntN(4)]
		must(queue.Finish(ctx, app, w.claims[0].Lease, &outcome))
		w.claims = w.claims[1:]
	}
	switch w.IntN(4) {
	case 0:
		must(queue.Cancel(ctx, app, w.pick(w.ids...)))
	case 1:
		_, _ = queue.Reschedule(ctx, app, w.pick(w.ids...), time.Time{}, time.Hour) // it may not be waiting
	}
}

// mirror gives the second store what the first has written since the last time.
func (w *twins) mirror() {
	ctx, from, to := w.t.Context(), w.plain, w.copied
	for _, entry := range must(from.Do(ctx, "XRANGE", from.Key("history"), "("+w.mirrored, "+").Entries()) {
		must(to.Redis().XAdd(ctx, &redis.XAddArgs{Stream: to.Key("history"), ID: entry.ID, Values: entry.Fields}).Result())
		w.mirrored = entry.ID
	}
	states := must(from.Redis().HGetAll(ctx, from.Key("states")).Result())
	for _, id := range w.ids {
		state, isKnown := w.states[id]
		if !isKnown {
			must(to.Redis().HSet(ctx, to.Key("records"), id, must(from.Redis().HGet(ctx, from.Key("records"), id).Result())).Result())
			if m := must(queue.Get(ctx, from.App, id)); m.Blob != nil {
				must(to.Redis().Set(ctx, queue.BlobKey(to.App, m.Blob), must(queue.Body(ctx, from.App, &m.Content)), 0).Result())
			}
		}
		if w.states[id] = states[id]; state != states[id] {
			must(to.Redis().HSet(ctx, to.Key("states"), id, states[id]).Result())
		}
	}
}

func (w *twins) copyOrTrim() {
	switch w.IntN(12) {
	case 0:
		_, _, err := history.Copy(w.t.Context(), w.copied.App)
		require.NoError(w.t, err)
	case 1, 2:
		trimCopied(w.copied)
	}
}

func (w *twins) filter() (f message.Filter) {
	ctx := w.t.Context()
	for range w.IntN(3) {
		switch w.IntN(10) {
		case 0:
			f.Labels = []string{"red", w.pick("blue", "unused")}
		case 1:
			f.MessageIDs = []string{w.pick(w.ids...), w.pick(w.ids...), w.pick(w.ids[0], "msg_unknown")}
		case 2:
			f.URLs = []string{w.pick("https://a.test/x", "https://ann:REDACTED@b.test:8443/y")}
		case 3:
			f.Hosts = []string{w.pick("a.test", "b.test:8443")}
		case 4:
			f.Queues = []string{"line"}
		case 5:
			f.States = []message.State{message.States[w.IntN(len(message.States))]}
			f.Phases = []message.Phase{f.States[0].Phase()}
		case 6:
			f.Statuses = []int{[]int{0, 200, 500, 503}[w.IntN(4)]}
		case 7:
			f.BodyText = w.pick(`"FRUIT":"apple"`, "pear", "plum")
		case 8:
			f.From = must(queue.Get(ctx, w.plain.App, w.pick(w.ids...))).CreatedAt
		case 9:
			f.To = must(queue.Get(ctx, w.plain.App, w.pick(w.ids...))).UpdatedAt
		}
	}
	return f
}

func (w *twins) compare() {
	ctx := w.t.Context()
	query := queue.Query{Filter: w.filter(), Count: 20 + w.IntN(60), Order: w.IntN(2) == 0, Deadline: time.Now().Add(time.Hour)}
	comparePages(w, query, func(f *fixture.Fixture, q queue.Query) queue.Page[*message.Event] {
		return must(history.Events(ctx, f.App, q))
	})
	query.Order, query.Count = queue.NewestFirst, 8+w.IntN(20)
	comparePages(w, query, func(f *fixture.Fixture, q queue.Query) queue.Page[history.Found] {
		return must(history.Search(ctx, f.App, q))
	})

	id := w.pick(w.ids...)
	require.Equal(w.t, must(history.Timeline(ctx, w.plain.App, id)), must(history.Timeline(ctx, w.copied.App, id)))
	m := must(queue.Get(ctx, w.copied.App, id))
	require.Equal(w.t, must(queue.Get(ctx, w.plain.App, id)), m)
	require.Equal(w.t, must(queue.Body(ctx, w.plain.App, &m.Content)), must(queue.Body(ctx, w.copied.App, &m.Content)))
}

func comparePages[T any](w *twins, query queue.Query, read func(*fixture.Fixture, queue.Query) queue.Page[T]) {
	for {
		want, got := read(w.plain, query), read(w.copied, query)
		require.Equal(w.t, want.Items, got.Items, "%+v", query)
		// A cursor ends in when the list was first read.
		require.Equal(w.t, want.Cursor[:strings.LastIndex(want.Cursor, "_")+1], got.Cursor[:strings.LastIndex(got.Cursor, "_")+1], "%+v", query)
		if query.Cursor = got.Cursor; got.Cursor == "" {
			return
		}
		w.copyOrTrim()
	}
}
