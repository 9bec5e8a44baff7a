package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// revokedName is a file beside the backups, with the id of a revoked token on each line.
const revokedName = "duepost-revoked-tokens.txt"

// WriteRevoked replaces the list of tokens that a restore from l must leave out.
func WriteRevoked(ctx context.Context, l Location, ids []string) error {
	return l.Put(ctx, revokedName, strings.NewReader(strings.Join(ids, "\n")+"\n"))
}

// ReadRevoked returns the list in l, or the one beside it if l is itself a backup.
func ReadRevoked(ctx context.Context, l Location) ([]string, error) {
	content, err := l.ofBackups().Open(ctx, revokedName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var text []byte
	if err == nil {
		defer content.Close()
		text, err = io.ReadAll(content)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s in %s: %w", revokedName, l.ofBackups(), err)
	}
	return strings.Fields(string(text)), nil
}
