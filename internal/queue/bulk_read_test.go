package queue_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// inEachPhase leaves messages in every phase, with and without a state, and returns their ids.
func inEachPhase(f *fixture.Fixture) (ids []string) {
	for _, verdict := range []message.Verdict{message.Succeeded, message.GiveUp} {
		ids = append(ids, f.Add())
		f.End(f.ClaimOne(), verdict)
	}
	ids = append(ids, f.Add())
	f.End(f.ClaimOne(), message.TryAgain) // which is due again at once
	inFlight, cancelling := f.Add(func(d *message.Draft) { d.Queue = "orders" }), f.Add()
	require.GreaterOrEqual(f.T, len(f.ClaimAll()), 2)
	cancelled := f.Add()
	must(queue.Cancel(f.T.Context(), f.App, cancelling, cancelled))
	return append(ids, inFlight, cancelling, cancelled, f.Add(fixture.Delayed(time.Hour)))
}

func TestReadingInBulkGivesWhatAScriptDoes(t *testing.T) {
	t.Parallel()
	compare := func(f *fixture.Fixture, ids []string) {
		want, got := must(queue.GetHeld(f.T.Context(), f.App, ids...)), must(queue.GetHeldInBulk(f.T.Context(), f.App, ids))
		require.Len(f.T, got, len(ids))
		for i, id := range ids {
			if m := want[id]; m != nil && m.Damage != "" && got[i] != nil {
				m.NotBefore = got[i].NotBefore // a stand-in is due whenever it is read
			}
			assert.Equal(f.T, want[id], got[i])
		}
	}
	f := fixture.New(t)
	ids := append(inEachPhase(f), f.AddMany(300)...)
	for _, body := range []string{"", "one", "two", "longer", strings.Repeat("blob", 2000)} {
		for _, label := range []string{"red", "tan"} {
			ids = append(ids, f.Add(fixture.WithBody([]byte(body)), func(d *message.Draft) { d.Labels = []string{label} }))
		}
		ids = append(ids, f.Add(fixture.WithBody([]byte(body)), func(d *message.Draft) { d.HoldsUp = body[:min(len(body), 3)] }))
	}
	compare(f, ids)
	compare(f, append([]string{"msg_unknown"}, ids...))

	for kind, damage := range damages {
		t.Run(kind, func(t *testing.T) {
			f := fixture.New(t)
			ids := inEachPhase(f)
			for _, id := range ids {
				damage.apply(f, id)
			}
			compare(f, append(ids, f.Add()))
		})
	}
}

func TestReadingInBulkRefusesANewerFormat(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.Add()
	do(f, "hset", f.Key("meta"), "format", 99)
	_, err := queue.GetHeldInBulk(t.Context(), f.App, []string{id})
	assert.ErrorContains(t, err, "format")
}
