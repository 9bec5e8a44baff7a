package deadletters_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// fate is what has been done to a letter.
type fate struct {
	id, messageID string
	body          []byte
	// sent counts the messages made of it, and the rest what callers have been told.
	sent, retried, deleted int
	deleting               int
}

// moveModel interleaves callers, one script at a time.
type moveModel struct {
	letters
	fates           []*fate
	callers, movers []*stalled
	failures        []error
}

func drawOne[T any](r *rapid.T, from []T) T {
	if len(from) == 0 {
		r.Skip("nothing to draw from")
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(r, "place")]
}

func (m *moveModel) add(r *rapid.T) {
	body := rapid.SampledFrom([][]byte{[]byte("small"), largeBody}).Draw(r, "body")
	letter := m.fail(fixture.WithBody(body))
	m.fates = append(m.fates, &fate{id: letter.ID, messageID: letter.Message.ID, body: body})
}

func (m *moveModel) start(r *rapid.T, work func(context.Context) error) {
	m.callers = append(m.callers, stall(m.ctx, func(ctx context.Context) {
		if err := work(ctx); err != nil && !errors.Is(err, redisx.ErrNotFound) {
			m.failures = append(m.failures, err)
		}
	}).advance(rapid.IntRange(0, 4).Draw(r, "steps")))
}

func (m *moveModel) startRetry(r *rapid.T) {
	f := drawOne(r, m.fates)
	m.start(r, func(ctx context.Context) error {
		letters, err := deadletters.GetAll(ctx, m.App, f.id)
		if err != nil {
			return err
		}
		ids, err := deadletters.RetryAll(ctx, fixture.Caller(m.App), letters, deadletters.RetryOptions{})
		f.retried += len(ids)
		return err
	})
}

func (m *moveModel) startDelete(r *rapid.T) {
	f := drawOne(r, m.fates)
	f.deleting++
	m.start(r, func(ctx context.Context) error {
		deleted, err := deadletters.Delete(ctx, fixture.Caller(m.App), f.id)
		f.deleted, f.deleting = f.deleted+deleted, f.deleting-1
		return err
	})
}

// startList checks that a slow list has each letter that was there throughout, and none that was gone before.
func (m *moveModel) startList(r *rapid.T) {
	before, known := m.all(), len(m.fates)
	m.start(r, func(ctx context.Context) error {
		page, err := deadletters.List(ctx, m.App, queue.Query{Order: queue.OldestFirst, Count: 1000})
		listed, after := deadletters.IDs(page.Items), m.all()
		for _, f := range m.fates[:known] {
			if is := slices.Contains(listed, f.id); is != slices.Contains(before, f.id) && is != slices.Contains(after, f.id) {
				return errors.New("a slow list was wrong about " + f.id)
			}
		}
		if len(slices.Compact(listed)) != len(page.Items) {
			return errors.New("a slow list had a letter twice")
		}
		return err
	})
}

func (m *moveModel) check(r *rapid.T) {
	require.Empty(r, m.failures)
	for _, claim := range m.ClaimAll() {
		f := m.fates[slices.IndexFunc(m.fates, func(f *fate) bool { return f.messageID == claim.ReplayOf })]
		require.Equal(r, f.body, must(queue.HeldBody(m.ctx, m.App, &claim.Content)))
		f.sent++
		m.End(claim, message.Succeeded)
	}
	listed := m.all()
	require.EqualValues(r, len(listed), m.Backlog().DeadLetters)
	for _, f := range m.fates {
		places := f.sent + f.deleted + len(slices.DeleteFunc(slices.Clone(listed), func(id string) bool { return id != f.id }))
		require.True(r, places == 1 || (places == 0 && f.deleting > 0), "%+v is in %d places", f.id, places)
		require.LessOrEqual(r, f.retried, f.sent)
	}
}

func (m *moveModel) finish() {
	for _, caller := range slices.Concat(m.callers, m.movers) {
		caller.finish()
	}
}

func TestALetterEndsOnceWhoeverStallsOrDies(t *testing.T) {
	f := newLetters(t) // each case leaves it empty
	rapid.Check(t, func(r *rapid.T) {
		m := &moveModel{letters: f}
		defer func() {
			m.finish()
			f.DeliverAll()
			must(deadletters.Delete(f.ctx, fixture.Caller(f.App), f.all()...))
			f.moveAll()
			f.ForgetHistory()
			f.RequireNothingLeft()
			require.Zero(r, f.documents(queue.DeadLetterCollection))
		}()

		m.add(r)
		r.Repeat(map[string]func(*rapid.T){
			"":       m.check,
			"fail":   m.add,
			"retry":  m.startRetry,
			"delete": m.startDelete,
			"list":   m.startList,
			"mover":  func(r *rapid.T) { m.movers = append(m.movers, m.stallMove(rapid.IntRange(0, 5).Draw(r, "steps"))) },
			"move":   func(*rapid.T) { m.moveAll() },
			"kill":   func(r *rapid.T) { drawOne(r, m.movers).kill() },
			"advance": func(r *rapid.T) {
				waiting := slices.DeleteFunc(slices.Concat(m.callers, m.movers), func(s *stalled) bool { return s.hasEnded })
				drawOne(r, waiting).advance(rapid.IntRange(1, 4).Draw(r, "steps"))
			},
		})
		m.finish()
		m.check(r)
		for _, f := range m.fates {
			require.Equal(r, f.sent, f.retried)
		}
	})
}
