package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

const (
	// walLimit is the size past which a commit empties the write-ahead log.
	walLimit = 32 << 20
	// checkpointWait is how long that waits for readers, each of which is one short query.
	checkpointWait  = time.Second
	checkpointRetry = 5 * time.Millisecond
	reclaimPages    = 2048
)

func (f *sqliteFile) size(context.Context) (int64, error) {
	var total int64
	for _, path := range []string{f.path, f.path + "-wal"} {
		info, err := os.Stat(path)
		if err == nil {
			total += info.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
	}
	return total, nil
}

// committed bounds the write-ahead log, which never starts over by itself while reads overlap.
func (f *sqliteFile) committed(ctx context.Context) {
	if info, err := os.Stat(f.path + "-wal"); err == nil && info.Size() > walLimit {
		_, _ = f.checkpoint(ctx, checkpointWait) // the commit stands, and the next one tries again
	}
}

// checkpoint moves the write-ahead log into the file and empties it, unless its other users outlast wait.
func (f *sqliteFile) checkpoint(ctx context.Context, wait time.Duration) (done bool, err error) {
	conn, err := f.writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	setWait := func(wait time.Duration) error {
		_, err := conn.ExecContext(context.WithoutCancel(ctx), fmt.Sprintf(`PRAGMA busy_timeout = %d`, wait.Milliseconds()))
		return err
	}
	if err := setWait(wait); err != nil {
		return false, err
	}
	// The busy timeout does not cover another process's checkpoint, for which SQLite gives up at once.
	for deadline := time.Now().Add(wait); ; time.Sleep(checkpointRetry) {
		var busy, pages, moved int
		err = conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(truncate)`).Scan(&busy, &pages, &moved)
		if err != nil || busy == 0 || time.Now().After(deadline) {
			return busy == 0, errors.Join(err, setWait(sqliteBusyTimeout))
		}
	}
}

func (f *sqliteFile) reclaim(ctx context.Context) (bool, error) {
	var free int
	if err := f.reader.QueryRowContext(ctx, `PRAGMA freelist_count`).Scan(&free); err != nil || free == 0 {
		return false, err
	}
	// The pragma frees one page for each row that is read.
	freed := 0
	err := eachRow(ctx, f.writer, func(*sql.Rows) error { freed++; return nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, reclaimPages))
	if err != nil {
		return false, err
	}
	// Only a checkpoint shortens the file.
	_, err = f.checkpoint(ctx, checkpointWait)
	return err == nil && freed == reclaimPages, err
}
