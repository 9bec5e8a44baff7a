package ledger_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/ledger"
)

func TestBookJudgesAGroupsReading(t *testing.T) {
	t.Parallel()
	read := func(b *ledger.Book, offsets ...int) {
		var batch []ledger.Record
		for _, offset := range offsets {
			batch = append(batch, ledger.Record{Offset: offset, Value: strconv.Itoa(offset)})
		}
		b.Consume("g", batch)
	}
	// Each case goes on from a group that has read 0 and 1 of 4, and committed 1.
	for name, c := range map[string]struct {
		goOn func(*ledger.Book)
		want []ledger.Check
	}{
		"to the end":          {func(b *ledger.Book) { read(b, 2, 3) }, nil},
		"from the commit":     {func(b *ledger.Book) { b.Abandon("g"); read(b, 1, 2, 3) }, nil},
		"before the commit":   {func(b *ledger.Book) { read(b, 0, 1, 2, 3) }, []ledger.Check{ledger.OutOfSequence}},
		"past a gap":          {func(b *ledger.Book) { read(b, 3) }, []ledger.Check{ledger.OutOfSequence}},
		"past the abandoned":  {func(b *ledger.Book) { b.Abandon("g"); read(b, 2, 3) }, []ledger.Check{ledger.OutOfSequence}},
		"back within a batch": {func(b *ledger.Book) { read(b, 2, 1, 2, 3) }, []ledger.Check{ledger.OutOfSequence}},
		"short of the end":    {func(b *ledger.Book) { read(b, 2) }, []ledger.Check{ledger.Lost}},
		"an offset reused":    {func(b *ledger.Book) { read(b, 2, 3); b.Produce(4, 3, 1) }, []ledger.Check{ledger.Garbled}},
	} {
		book := ledger.NewBook(0)
		for number := range 4 {
			book.Produce(number, number, 1)
		}
		read(book, 0, 1)
		book.Commit("g", 1)
		c.goOn(book)
		assert.Equal(t, c.want, slices.Sorted(maps.Keys(book.Report().Violations)), name)
	}
}
