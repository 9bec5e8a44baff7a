package history_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// searchAll returns the ids on every page.
func searchAll(f *fixture.Fixture, query queue.Query) (ids []string) {
	for query.Count = 7; ; {
		page := must(history.Search(f.T.Context(), f.App, query))
		for _, found := range page.Items {
			ids = append(ids, found.ID)
		}
		if query.Cursor = page.Cursor; page.Cursor == "" {
			return ids
		}
	}
}

func TestASearchListsEachMessageOnceEvenPastTheHistory(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	old := f.AddMany(30, fixture.Delayed(time.Hour))
	f.ForgetHistory()
	assert.ElementsMatch(t, old, searchAll(f, queue.Query{}))
	recent := f.AddMany(20)
	f.DeliverAll()
	for range 100 {
		recent = append(recent, f.Add())
	}

	for _, query := range []queue.Query{{}, {Deadline: time.Unix(1, 0)}} {
		found := searchAll(f, query)
		assert.ElementsMatch(t, slices.Concat(old, recent), found)
		assert.Equal(t, recent[len(recent)-1], found[0])
	}
}

func TestASearchReadsTheStartOfBodiesThatAreNotRedacted(t *testing.T) {
	t.Parallel()
	f, needle, hay := fixture.New(t), []byte("Needle"), bytes.Repeat([]byte("x"), 2*queue.SearchedBodyBytes)
	want := []string{f.Add(fixture.WithBody(needle)), f.Add(fixture.WithBody(slices.Concat(needle, hay)))}
	f.Add(fixture.WithBody(slices.Concat(hay, needle)))
	f.Add(fixture.WithBody(needle), func(d *message.Draft) { d.Redaction.Body = true })

	assert.ElementsMatch(t, want, searchAll(f, queue.Query{Filter: message.Filter{BodyText: "nEEDLE"}}))
}
