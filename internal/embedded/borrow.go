package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ownerPatience is how long a directory's owner may take to open its socket.
const ownerPatience = 30 * time.Second

// Loan is the use of a data directory's store for the length of one command.
type Loan struct {
	// URL is the store's unix:// URL, for use by this process.
	URL string
	// Return ends the loan, and stops the store if it was started for it.
	Return func() error
}

// Exists reports whether a store has ever run in the data directory.
func Exists(dir string) (bool, error) {
	_, err := os.Stat(filepath.Join(dir, storeDirName, aofDirName))
	if errors.Is(err, fs.ErrNotExist) {
		return hasHeldData(dir)
	}
	return err == nil, err
}

// Borrow attaches to the store that another duepost is running in opts.Dir or,
// if there is none, starts it. An attached store may still be loading its data.
func Borrow(ctx context.Context, opts Options) (*Loan, error) {
	for deadline := time.Now().Add(ownerPatience); ; time.Sleep(10 * pollInterval) {
		// Starting comes first, since a killed duepost's store answers until it has stopped.
		server, err := Start(ctx, opts)
		if err == nil {
			return &Loan{URL: server.URL(), Return: server.Stop}, nil
		}
		if loan := attach(opts.Dir); loan != nil {
			return loan, nil
		}
		if !errors.Is(err, errInUse) {
			return nil, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("DATA_DIR %s is in use by another duepost, whose store has not answered for %s", opts.Dir, ownerPatience)
		}
	}
}

// attach returns nil if no store answers. Whatever is wrong with the directory,
// Start will meet it too and report it.
func attach(root string) *Loan {
	dir, err := filepath.Abs(filepath.Join(root, storeDirName))
	if err != nil {
		return nil
	}
	socket, release, err := dialableSocket(dir)
	if err != nil {
		return nil
	}
	if _, err := ask(socket, "PING"); err != nil {
		_ = release() // nothing was done through it
		return nil
	}
	return &Loan{URL: socketURL(socket), Return: release}
}
