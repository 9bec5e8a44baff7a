package database

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// Find's pages start small, for a caller that wants few documents, and grow to these limits.
const (
	firstPageDocuments = 2
	maxPageDocuments   = 256
	maxPageBytes       = 2 << 20 // decompressed
	pagesAhead         = 2
)

// Search selects documents.
type Search struct {
	// Terms is an AND of ORs: a document must have a term of every list. With
	// no lists every document matches, and with an empty list none does.
	Terms      [][]string
	From, To   string // the lowest and the highest key, whatever the order; "" is open
	Descending bool
}

// Keys yields the keys of the documents that match, in order. An error ends it.
// It holds no transaction, so the caller may write meanwhile, and may or may not see that.
func (c *Collection) Keys(ctx context.Context, search Search) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		prefix, err := c.prefix(ctx)
		if err != nil {
			yield("", err)
		} else if prefix != "" {
			c.db.keys(ctx, prefix, search)(yield)
		}
	}
}

func (db *DB) keys(ctx context.Context, prefix string, search Search) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		cursor, from := db.cursor(prefix, search, nil)
		for {
			key, err := cursor.seek(ctx, from)
			if err != nil {
				yield("", err)
				return
			}
			if key == "" || !yield(key, nil) {
				return
			}
			from = bound{key: key, past: true}
		}
	}
}

// Find is Keys with the documents, which are the caller's to keep. It reads and
// decompresses a few pages ahead.
func (c *Collection) Find(ctx context.Context, search Search) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		prefix, err := c.prefix(ctx)
		if err != nil {
			yield(Document{}, err)
		}
		if err != nil || prefix == "" {
			return
		}
		f := finder{db: c.db, prefix: prefix, search: search, pages: make(chan page, pagesAhead), stop: make(chan struct{})}
		defer close(f.stop)
		go func() {
			defer close(f.pages)
			f.err = f.readPages(ctx)
		}()
		for page := range f.pages {
			docs, err := page()
			if err != nil {
				yield(Document{}, err)
				return
			}
			for _, doc := range docs {
				if !yield(doc, nil) {
					return
				}
			}
		}
		if f.err != nil {
			yield(Document{}, f.err)
		}
	}
}

// page waits for documents that are being decompressed.
type page func() ([]Document, error)

// finder reads pages ahead of Find's caller.
type finder struct {
	db     *DB
	prefix string
	search Search
	pages  chan page
	err    error // set before pages is closed
	// stop ends the reading between queries. Cancelling one would cost its connection.
	stop chan struct{}
}

func (f *finder) readPages(ctx context.Context) error {
	cursor, from := f.db.cursor(f.prefix, f.search, f.stop)
	for size, ended := firstPageDocuments, false; !ended; {
		keys := make([]string, 0, size)
		for len(keys) < size {
			key, err := cursor.seek(ctx, from)
			if err != nil {
				return err
			}
			if ended = key == ""; ended {
				break
			}
			keys, from = append(keys, key), bound{key: key, past: true}
		}
		rows, err := f.db.fetch(ctx, f.prefix, keys)
		if err != nil {
			return err
		}
		if f.search.Descending {
			slices.Reverse(rows)
		}
		size = nextPageSize(size, rows)
		// If the documents were larger than expected, they are not all decompressed at once.
		for rows := range slices.Chunk(rows, size) {
			decode := sync.OnceValues(func() ([]Document, error) { return decodeDocuments(f.prefix, rows) })
			go decode() //nolint:errcheck // Find gets the same result
			select {
			case f.pages <- decode:
			case <-f.stop:
				return nil
			}
		}
	}
	return nil
}

// nextPageSize doubles a page for as long as documents like the largest of the last page fit.
func nextPageSize(size int, last []row) int {
	largest := 1
	for _, r := range last {
		largest = max(largest, decompressedSize(r.data))
	}
	return max(1, min(2*size, maxPageDocuments, maxPageBytes/largest))
}
