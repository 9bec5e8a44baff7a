// Package backup writes apps to a file and restores them from one.
//
// The file is a gzip stream of MessagePack values: the magic string, a header,
// in a backup the audit log, then for each app an entry with its name and one for
// each of its items, and last an end marker. Both directions hold one item at a time.
package backup

import (
	"errors"

	"github.com/duepost/duepost/internal/apps"
)

const (
	// magic is a MessagePack string, length byte included.
	magic = "\xaeduepost export"
	// version rises when an older duepost would misread the file.
	version = 1
)

// The ways in which a file can be unfit to import.
var (
	ErrForeign   = errors.New("not a duepost export")
	ErrTruncated = errors.New("the export is cut short")
	ErrDamaged   = errors.New("the export is damaged")
	ErrNewer     = errors.New("the export was written by a newer duepost; upgrade this one")
)

type header struct {
	Version int   `msgpack:"version"`
	Time    int64 `msgpack:"time"` // Unix milliseconds
}

// entry has exactly one field set.
type entry struct {
	App   string          `msgpack:"app,omitempty"`
	Item  *Item           `msgpack:"item,omitempty"`
	Audit *apps.AuditItem `msgpack:"audit,omitempty"`
	End   bool            `msgpack:"end,omitempty"`
}
