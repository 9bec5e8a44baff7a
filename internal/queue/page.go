package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// MaxExamined bounds a page's search. A rare filter can give a short or empty
	// page, with a cursor to search on from.
	MaxExamined = 50_000
	// maxPageBytes ends a page early once its bodies are this large.
	maxPageBytes = 32 << 20
	// expandBytes is how much of a read is joined with its messages at a time.
	expandBytes = 16 << 10
)

// Order is the direction in which a list is read.
type Order bool

// Lists run newest first unless asked otherwise.
const (
	NewestFirst Order = false
	OldestFirst Order = true
)

// Query asks for one page of a list.
type Query struct {
	Filter message.Filter
	Order  Order
	Cursor string
	Count  int
	// Deadline, if set, ends a page's search early, with a cursor to go on from.
	Deadline time.Time
}

// IsPast reports whether a deadline is set and has passed.
func IsPast(deadline time.Time) bool {
	return !deadline.IsZero() && time.Now().After(deadline)
}

// Page is part of a list. Cursor leads to the next part, and is empty on the last.
type Page[T any] struct {
	Items  []T
	Cursor string
}

// Listed is an item and its place in a stream.
type Listed[T any] struct {
	Item    T
	Entry   string
	Index   int // within the entry, in reading order
	Bytes   int
	Matches bool
}

// span is what is left of a stream to read, and so what a cursor holds. Its end
// is fixed by the first page, so paging ends however fast the stream grows.
type span struct {
	start string
	skip  int // items of the start entry that were already read
	end   int64
}

func (s span) cursor() string {
	return fmt.Sprintf("%s_%d_%d", s.start, s.skip, s.end)
}

func spanOf(ctx context.Context, app *apps.App, query Query) (span, error) {
	if query.Cursor != "" {
		var s span
		_, err := fmt.Sscan(strings.ReplaceAll(query.Cursor, "_", " "), &s.start, &s.skip, &s.end)
		if err != nil || !redisx.IsEntryID(s.start) || s.end < 0 {
			return span{}, ErrBadCursor
		}
		return s, nil
	}

	now, err := HistoryTime(ctx, app)
	oldest, newest := max(query.Filter.From.UnixMilli(), 0), now.UnixMilli()
	if !query.Filter.To.IsZero() {
		newest = max(min(newest, query.Filter.To.UnixMilli()), 0)
	}
	if query.Order == OldestFirst {
		return span{start: strconv.FormatInt(oldest, 10), end: newest}, err
	}
	return span{start: strconv.FormatInt(newest, 10), end: oldest}, err
}

// Pager fills a page with items in the order they are offered, wherever they are kept.
type Pager[T any] struct {
	Page[T]
	query    Query
	left     span
	bytes    int
	examined int
}

// NewPager starts a page at the query's cursor.
func NewPager[T any](ctx context.Context, app *apps.App, query Query) (*Pager[T], error) {
	left, err := spanOf(ctx, app, query)
	return &Pager[T]{query: query, left: left}, err
}

// Range returns what is left to read, as XRANGE takes it: each end is inclusive, and
// is an entry's id or only its milliseconds.
func (p *Pager[T]) Range() (oldest, newest string) {
	if p.query.Order == OldestFirst {
		return p.left.start, strconv.FormatInt(p.left.end, 10)
	}
	return strconv.FormatInt(p.left.end, 10), p.left.start
}

// Offer takes what belongs on the page, and reports whether the page is full.
func (p *Pager[T]) Offer(items []Listed[T]) bool {
	p.examined += max(len(items), 1)
	for _, next := range items {
		if !next.Matches || (next.Entry == p.left.start && next.Index < p.left.skip) {
			continue
		}
		if len(p.Items) == p.query.Count || p.bytes >= maxPageBytes {
			p.Cursor = span{next.Entry, next.Index, p.left.end}.cursor()
			return true
		}
		p.Items, p.bytes = append(p.Items, next.Item), p.bytes+next.Bytes
	}
	return false
}

// StopsBefore ends the page ahead of an entry, if its search has made progress and gone on long enough.
func (p *Pager[T]) StopsBefore(entry string) bool {
	if p.examined == 0 || entry == p.left.start || (p.examined < MaxExamined && !IsPast(p.query.Deadline)) {
		return false
	}
	p.Cursor = span{entry, 0, p.left.end}.cursor()
	return true
}

// CursorTime is how far a list had got at a cursor, or zero if it does not say.
func CursorTime(cursor string) time.Time {
	return redisx.EntryTime(cursor)
}

// SplitBySize keeps a short page from paying for all that large entries hold.
func SplitBySize(entries []redisx.Entry) [][]redisx.Entry {
	var runs [][]redisx.Entry
	first, bytes := 0, 0
	for i, entry := range entries {
		for _, field := range entry.Fields {
			bytes += len(field)
		}
		if bytes >= expandBytes || i == len(entries)-1 {
			runs, first, bytes = append(runs, entries[first:i+1]), i+1, 0
		}
	}
	return runs
}

// ErrBadCursor means that a cursor did not come from an earlier page.
var ErrBadCursor = errors.New("the cursor is not one that this list returned")

// HistoryTime is Now, or the time of the last history entry if the clock has gone
// back since. Whatever was bounded by Now alone would then miss the newest messages.
func HistoryTime(ctx context.Context, app *apps.App) (time.Time, error) {
	now, err := app.Now(ctx)
	if err != nil {
		return now, err
	}
	history, err := app.StreamInfo(ctx, "history")
	if err != nil {
		return now, err
	}
	return time.UnixMilli(max(now.UnixMilli(), redisx.EntryTime(history.LastID).UnixMilli())), nil
}
