package embedded

import "errors"

// Why Attach found no store.
var (
	ErrNeverRan   = errors.New("no store has run there")
	ErrNotRunning = errors.New("its store does not answer")
)

// Attach is Borrow for a command that only looks: it starts no store, and writes
// nothing to the data directory.
func Attach(dir string) (*Loan, error) {
	if loan := attach(dir); loan != nil {
		return loan, nil
	}
	switch exists, err := Exists(dir); {
	case err != nil:
		return nil, err
	case exists:
		return nil, ErrNotRunning
	default:
		return nil, ErrNeverRan
	}
}
