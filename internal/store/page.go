package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
)

const (
	entriesPerRead = 32
	// maxExamined bounds a page's search. A rare filter can give a short or empty
	// page, with a cursor to search on from.
	maxExamined = 50_000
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
}

// Page is part of a list. Cursor leads to the next part, and is empty on the last.
type Page[T any] struct {
	Items  []T
	Cursor string
}

// listed is an item and its place in a stream.
type listed[T any] struct {
	item    T
	entry   string
	index   int // within the entry, in reading order
	matches bool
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

func (a *App) spanOf(ctx context.Context, query Query) (span, error) {
	if query.Cursor != "" {
		var s span
		_, err := fmt.Sscan(strings.ReplaceAll(query.Cursor, "_", " "), &s.start, &s.skip, &s.end)
		if err != nil || !isEntryID(s.start) || s.end < 0 {
			return span{}, ErrBadCursor
		}
		return s, nil
	}

	now, err := a.Now(ctx)
	oldest, newest := max(query.Filter.From.UnixMilli(), 0), now.UnixMilli()
	if !query.Filter.To.IsZero() {
		newest = max(min(newest, query.Filter.To.UnixMilli()), 0)
	}
	if query.Order == OldestFirst {
		return span{start: strconv.FormatInt(oldest, 10), end: newest}, err
	}
	return span{start: strconv.FormatInt(newest, 10), end: oldest}, err
}

// readPage pages through a stream whose entries expand into items.
func readPage[T any](ctx context.Context, a *App, stream string, query Query, expand func([]redis.XMessage) ([]listed[T], error)) (Page[T], error) {
	var page Page[T]
	left, err := a.spanOf(ctx, query)
	if err != nil {
		return page, err
	}
	read := a.store.redis.XRevRangeN
	if query.Order == OldestFirst {
		read = a.store.redis.XRangeN
	}

	for examined := 0; examined < maxExamined; {
		entries, err := read(ctx, a.key(stream), left.start, strconv.FormatInt(left.end, 10), entriesPerRead+1).Result()
		if err != nil {
			return page, a.store.classify(err)
		}
		items, err := expand(entries[:min(len(entries), entriesPerRead)])
		if err != nil {
			return page, err
		}
		for _, next := range items {
			if !next.matches || (next.entry == left.start && next.index < left.skip) {
				continue
			}
			if len(page.Items) == query.Count {
				page.Cursor = span{next.entry, next.index, left.end}.cursor()
				return page, nil
			}
			page.Items = append(page.Items, next.item)
		}
		if len(entries) <= entriesPerRead {
			return page, nil
		}
		left.start, left.skip = entries[entriesPerRead].ID, 0
		examined += max(len(items), entriesPerRead)
	}
	page.Cursor = left.cursor()
	return page, nil
}
