package store

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/message"
)

// searchAll returns the ids on every page.
func (f *fixture) searchAll(query Query) (ids []string) {
	for query.Count = 7; ; {
		page := must(f.Search(f.t.Context(), query))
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
	f := newFixture(t)
	old := f.addMany(30, delayed(time.Hour))
	f.forgetHistory()
	assert.ElementsMatch(t, old, f.searchAll(Query{}))
	recent := f.addMany(20)
	f.deliverAll()
	for range 2 * entriesPerRead {
		recent = append(recent, f.add())
	}

	for _, query := range []Query{{}, {Deadline: time.Unix(1, 0)}} {
		found := f.searchAll(query)
		assert.ElementsMatch(t, slices.Concat(old, recent), found)
		assert.Equal(t, recent[len(recent)-1], found[0])
	}
}

func TestASearchReadsTheStartOfBodiesThatAreNotRedacted(t *testing.T) {
	t.Parallel()
	f, needle, hay := newFixture(t), []byte("Needle"), bytes.Repeat([]byte("x"), 2*SearchedBodyBytes)
	want := []string{f.add(withBody(needle)), f.add(withBody(slices.Concat(needle, hay)))}
	f.add(withBody(slices.Concat(hay, needle)))
	f.add(withBody(needle), func(d *message.Draft) { d.Redaction.Body = true })

	assert.ElementsMatch(t, want, f.searchAll(Query{Filter: message.Filter{BodyText: "nEEDLE"}}))
}
