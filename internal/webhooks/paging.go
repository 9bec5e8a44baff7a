package webhooks

import (
	"cmp"
	"slices"
	"strings"
)

// The sizes of a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 250
)

// backwards begins an iterator that leads to the page before. No id or name holds it.
const backwards = "~"

// Order is a list's direction. The zero value leaves it to the list.
type Order string

// The orders.
const (
	Ascending  Order = "ascending"
	Descending Order = "descending"
)

// Paging asks for one page of a list.
type Paging struct {
	// Limit is DefaultPageSize if zero.
	Limit int
	// Iterator is a Page's Iterator or Previous, or empty for the first page.
	Iterator string
	Order    Order
}

// Page is part of a list.
type Page[T any] struct {
	Items []T
	// Iterator leads to the page after, and Previous to the page before.
	Iterator, Previous string
	// Done means that nothing more lies in the direction that was asked for.
	Done bool
}

// span is the part of a list that a page is made from: up to count items, which
// follow the key after, or begin the list if that is empty.
type span struct {
	after        string
	isDescending bool
	count        int
}

// pageOf makes a page of what read finds. usual is the list's order unless p names one.
func pageOf[T any](p Paging, usual Order, key func(T) string, read func(span) ([]T, error)) (page Page[T], err error) {
	limit, order := cmp.Or(p.Limit, DefaultPageSize), cmp.Or(p.Order, usual)
	if limit < 1 || limit > MaxPageSize {
		return page, invalidf("limit", "must be from 1 to %d", MaxPageSize)
	} else if order != Ascending && order != Descending {
		return page, invalidf("order", "must be %s or %s", Ascending, Descending)
	}
	after, isBackwards := strings.CutPrefix(p.Iterator, backwards)
	items, err := read(span{after, (order == Descending) != isBackwards, limit + 1})
	if err != nil {
		return page, err
	}
	page.Done, page.Items = len(items) <= limit, items[:min(limit, len(items))]
	if isBackwards {
		slices.Reverse(page.Items)
	}
	if n := len(page.Items); n > 0 {
		page.Previous, page.Iterator = backwards+key(page.Items[0]), key(page.Items[n-1])
	}
	return page, nil
}

// within returns the items of a whole list that lie in s.
func within[T any](s span, all []T, key func(T) string) []T {
	compare := strings.Compare
	if s.isDescending {
		compare = func(a, b string) int { return strings.Compare(b, a) }
	}
	items := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return s.after != "" && compare(key(item), s.after) <= 0 })
	slices.SortFunc(items, func(a, b T) int { return compare(key(a), key(b)) })
	return items[:min(s.count, len(items))]
}
