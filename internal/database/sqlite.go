package database

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	sqliteReaders = 4
	// sqliteBusyTimeout is how long a statement waits for another process's lock.
	sqliteBusyTimeout = 10 * time.Second
	sqlitePageSize    = 4096
)

// sqliteFile is a SQLite database in WAL mode, with one writing connection that
// readers never block. Other processes may open the file too.
type sqliteFile struct {
	path           string
	reader, writer *sql.DB
}

func openSQLite(path string) (engine, error) {
	if path == "" || path == ":memory:" || strings.Contains(path, "?") {
		return nil, errors.New("a SQLite URL is sqlite: and the path of a file, without options")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return newSQLiteFile(path)
}

func newSQLiteFile(path string, writerPragmas ...string) (f *sqliteFile, err error) {
	f = &sqliteFile{path: path}
	if f.reader, err = f.pool(sqliteReaders, "query_only(on)"); err != nil {
		return f, err
	}
	f.writer, err = f.pool(1, append(writerPragmas, "synchronous(full)", "secure_delete(on)",
		"cache_size(-16384)", "temp_store(memory)")...)
	return f, err
}

func (f *sqliteFile) pool(connections int, pragmas ...string) (*sql.DB, error) {
	// With mode=rw only lockSchema creates the file, and so sets its permissions.
	options := url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": append(pragmas, fmt.Sprintf("busy_timeout(%d)", sqliteBusyTimeout.Milliseconds())),
	}
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: f.path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

func (f *sqliteFile) name() string     { return "sqlite" }
func (f *sqliteFile) address() string  { return "sqlite:" + f.path }
func (f *sqliteFile) readers() *sql.DB { return f.reader }
func (f *sqliteFile) writers() *sql.DB { return f.writer }

func (f *sqliteFile) lockSchema(ctx context.Context) (func(), error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(f.path + "-lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	if err := f.create(ctx); err != nil {
		lock.Close()
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// create makes the file private, and SQLite gives its other files the same mode.
// It must not open a file that exists: closing that would drop this process's locks on it.
func (f *sqliteFile) create(ctx context.Context) error {
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Setting these is a write, for which a command that only reads should not wait.
	var mode string
	if err := f.writer.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode); err != nil || mode == "wal" {
		return err
	}
	_, err = f.writer.ExecContext(ctx, `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal`)
	return err
}

// lockApp has nothing to do, since a transaction begins by locking the file.
func (f *sqliteFile) lockApp(context.Context, *sql.Tx, string) error { return nil }

func (f *sqliteFile) keyIn(keys [][]byte) (string, any) {
	return `key IN (SELECT unhex(value) FROM json_each($1))`, hexArray(keys)
}

// hexArray returns a JSON array, since SQLite has no other.
func hexArray(keys [][]byte) string {
	array := []byte{'['}
	for i, key := range keys {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(hex.AppendEncode(append(array, '"'), key), '"')
	}
	return string(append(array, ']'))
}

func (f *sqliteFile) insertDocuments(ctx context.Context, tx *sql.Tx, rows []row) error {
	insert, err := tx.PrepareContext(ctx, `INSERT INTO documents (key, time, items, bytes, terms, data) VALUES (?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	// The driver would start a goroutine a row to watch the context, which the transaction does already.
	ctx = context.WithoutCancel(ctx)
	for _, r := range rows {
		if _, err := insert.ExecContext(ctx, r.key, r.time, r.items, r.bytes, r.terms, r.data); err != nil {
			return err
		}
	}
	return nil
}

func (f *sqliteFile) insertTerms(ctx context.Context, tx *sql.Tx, keys [][]byte) error {
	_, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO terms SELECT unhex(value) FROM json_each($1)`, hexArray(keys))
	return err
}

func (f *sqliteFile) footprint(table table, key, rest int) int64 {
	if table == termsTable {
		return int64(key+6) * 9 / 8
	}
	return int64(2*key+rest+36) * 9 / 8
}

func (f *sqliteFile) isFull(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() == sqlite3.SQLITE_FULL || failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE
	}
	return errors.Is(err, syscall.ENOSPC)
}
