package database

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
)

// How many keys an index range reads at once.
const (
	minKeyPage = 16
	maxKeyPage = 2048
)

// A cursor walks document keys in a search's order. Searches are joined here,
// not in SQL, so that their cost does not depend on a planner's statistics.
type cursor interface {
	// seek returns the first key that is not before the bound, or "" if there
	// is none. No bound may be before an earlier one.
	seek(ctx context.Context, from bound) (string, error)
}

// bound is a place in the order: at a key, or just past it.
type bound struct {
	key  string
	past bool
}

// order compares keys in a search's direction.
type order func(a, b string) int

// cursor returns a cursor over the search's keys, and the bound to start from.
// Once stop is closed, the cursor makes no more queries.
func (db *DB) cursor(prefix string, search Search, stop <-chan struct{}) (cursor, bound) {
	first, last := search.From, cmp.Or(search.To, afterAllKeys)
	compare := order(strings.Compare)
	if search.Descending {
		first, last = last, first
		compare = func(a, b string) int { return strings.Compare(b, a) }
	}
	newRange := func(table table, prefix string) cursor {
		query := `SELECT key FROM ` + string(table) + ` WHERE key BETWEEN $1 AND $2 ORDER BY key LIMIT $3`
		if search.Descending {
			query = `SELECT key FROM ` + string(table) + ` WHERE key BETWEEN $2 AND $1 ORDER BY key DESC LIMIT $3`
		}
		return &indexRange{db: db, query: query, prefix: prefix, last: last, compare: compare, stop: stop}
	}
	if len(search.Terms) == 0 {
		return newRange(documentsTable, prefix), bound{key: first}
	}
	var all intersection
	for _, terms := range search.Terms {
		either := union{compare: compare}
		for _, term := range terms {
			either.cursors = append(either.cursors, newRange(termsTable, prefix+encodeTerm(term)))
		}
		all = append(all, either)
	}
	return all, bound{key: first}
}

// indexRange reads the keys of a table that share a prefix, a page at a time.
type indexRange struct {
	db           *DB
	query        string
	prefix, last string
	compare      order
	stop         <-chan struct{}

	page     []string // what is left of it
	pageSize int
	moves    int  // how many seeks have moved within the page
	ended    bool // no page follows
}

func (r *indexRange) seek(ctx context.Context, from bound) (string, error) {
	for {
		i, found := slices.BinarySearchFunc(r.page, from.key, r.compare)
		if found && from.past {
			i++
		}
		if i > 0 {
			r.page = r.page[i:]
			r.moves++
		}
		if len(r.page) > 0 {
			return r.page[0], nil
		}
		if r.ended {
			return "", nil
		}
		if err := r.readPage(ctx, from.key); err != nil {
			return "", err
		}
	}
}

// readPage reads more keys when the last page was of use, and fewer when it was
// skipped, as a common term's is beside a rare one.
func (r *indexRange) readPage(ctx context.Context, from string) error {
	select {
	case <-r.stop:
		return context.Canceled
	default:
	}
	if r.moves > 1+r.pageSize/128 {
		r.pageSize *= 2
	} else {
		r.pageSize /= 2
	}
	r.pageSize = min(max(r.pageSize, minKeyPage), maxKeyPage)
	r.page, r.moves = make([]string, 0, r.pageSize), 0
	err := r.db.read(ctx, func(rows *sql.Rows) error {
		var key string
		err := rows.Scan(&key)
		r.page = append(r.page, strings.TrimPrefix(key, r.prefix))
		return err
	}, r.query, []byte(r.prefix+from), []byte(r.prefix+r.last), r.pageSize)
	r.ended = len(r.page) < r.pageSize
	return err
}

// union has the keys that any of its cursors has.
type union struct {
	cursors []cursor
	compare order
}

func (u union) seek(ctx context.Context, from bound) (string, error) {
	var first string
	for _, c := range u.cursors {
		key, err := c.seek(ctx, from)
		if err != nil {
			return "", err
		}
		if key != "" && (first == "" || u.compare(key, first) < 0) {
			first = key
		}
	}
	return first, nil
}

// intersection has the keys that all of its cursors have. Each skips to where
// the one before it stopped, so the rarest sets the cost.
type intersection []cursor

func (all intersection) seek(ctx context.Context, from bound) (string, error) {
	for i, agreed := 0, 0; agreed < len(all); i = (i + 1) % len(all) {
		key, err := all[i].seek(ctx, from)
		if err != nil || key == "" {
			return "", err
		}
		if key != from.key {
			from, agreed = bound{key: key}, 0
		}
		agreed++
	}
	return from.key, nil
}
