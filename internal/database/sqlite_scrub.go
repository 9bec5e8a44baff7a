package database

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// With secure_delete SQLite zeroes a row that it deletes, but not the copies
// that it left earlier in the unused middle of a page when it moved the row to
// another. VACUUM would drop those, at the cost of twice the database's size in
// free disk and of rewriting it all. Scrubbing zeroes them in place, and changes
// no byte that SQLite reads. The layout is in https://sqlite.org/fileformat2.html.
const (
	firstPointerMap = 2 // a page that gives the kind of each page up to the next such map
	pointerMapEntry = 5
	rootPage        = 1
	otherTreePage   = 5
)

func (f *sqliteFile) scrub(ctx context.Context) error {
	// The first pass does nearly all the writing, in short transactions. Writes
	// between them can move a page past it, so the second is one transaction.
	for _, mapsAtOnce := range []int{4, -1} {
		for next := firstPointerMap; next != 0; {
			var err error
			if next, err = f.scrubFrom(ctx, next, mapsAtOnce); err != nil {
				return err
			}
			f.committed(ctx)
		}
	}
	done, err := f.checkpoint(ctx, sqliteBusyTimeout)
	if err == nil && !done {
		return errors.New("another process is using the write-ahead log")
	}
	return err
}

// scrubFrom scrubs the pages of some pointer maps, or of all if maps is
// negative. It returns the next map's page, or 0 at the end of the file.
func (f *sqliteFile) scrubFrom(ctx context.Context, pointerMap, maps int) (next int, err error) {
	tx, err := f.writer.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // there is nothing to undo after a commit
	var pages, pageSize, autoVacuum int
	err = tx.QueryRowContext(ctx, `SELECT * FROM pragma_page_count, pragma_page_size, pragma_auto_vacuum`).Scan(&pages, &pageSize, &autoVacuum)
	if err != nil {
		return 0, err
	}
	if pageSize != sqlitePageSize || autoVacuum == 0 {
		return 0, fmt.Errorf("another program gave %s a different page size or no auto_vacuum: copy it to a new file", f.path)
	}
	read, err := tx.PrepareContext(ctx, `SELECT data FROM sqlite_dbpage WHERE pgno = ?`)
	if err != nil {
		return 0, err
	}
	defer read.Close()

	const entries = sqlitePageSize / pointerMapEntry
	for ; maps != 0 && pointerMap <= pages; maps, pointerMap = maps-1, pointerMap+1+entries {
		var kinds []byte
		if err := read.QueryRowContext(ctx, pointerMap).Scan(&kinds); err != nil {
			return 0, err
		}
		for i := range min(entries, pages-pointerMap) {
			if kind := kinds[i*pointerMapEntry]; kind == rootPage || kind == otherTreePage {
				if err := scrubPage(context.WithoutCancel(ctx), tx, read, pointerMap+1+i); err != nil {
					return 0, err
				}
			}
		}
	}
	if pointerMap > pages {
		pointerMap = 0
	}
	return pointerMap, tx.Commit()
}

// scrubPage zeroes the space between a tree page's cell pointers and its cells.
func scrubPage(ctx context.Context, tx *sql.Tx, read *sql.Stmt, number int) error {
	var page []byte
	if err := read.QueryRowContext(ctx, number).Scan(&page); err != nil {
		return err
	}
	var header int
	switch page[0] {
	case 2, 5: // interior pages
		header = 12
	case 10, 13: // leaves
		header = 8
	}
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if header == 0 || start > end || end > len(page) {
		return fmt.Errorf("page %d is damaged", number)
	}
	if !slices.ContainsFunc(page[start:end], func(b byte) bool { return b != 0 }) {
		return nil
	}
	clear(page[start:end])
	_, err := tx.ExecContext(ctx, `UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number)
	return err
}
