// Package location keeps backups in a folder or an S3 bucket.
package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/proxy"
)

// Location is a folder or a prefix. It lists and clears only what Name could have named.
type Location interface {
	// String holds no credentials.
	fmt.Stringer
	// Prepare fails for what no retry would mend. It uses no network.
	Prepare() error
	// Put stores content, which gets its name only if it is read to its end.
	Put(ctx context.Context, name string, content io.Reader) error
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the backups' names, oldest first.
	List(ctx context.Context) ([]string, error)
	Remove(ctx context.Context, name string) error
	// ClearUnfinished removes what a Put that was cut off has left.
	ClearUnfinished(ctx context.Context) error

	// isFile reports whether the location is itself a file, which Open gives for the empty name.
	isFile(ctx context.Context) (bool, error)
	// ofBackups returns the folder or prefix around a location that names a backup, and otherwise itself.
	ofBackups() Location
}

var backupName = regexp.MustCompile(`^duepost-\d{8}T\d{6}\.\d{3}Z\.gz(\.age)?$`)

// Name names the backup that began at a time. Names sort as their times do.
func Name(began time.Time, isEncrypted bool) string {
	name := "duepost-" + began.UTC().Format("20060102T150405.000Z") + ".gz"
	if isEncrypted {
		name += ".age"
	}
	return name
}

// IsURL reports whether text is meant as a URL rather than as a path.
func IsURL(text string) bool {
	return strings.Contains(text, "://") || strings.HasPrefix(strings.ToLower(text), "file:")
}

// Parse reads a file:// or s3:// URL. Its errors quote none of it, as it may hold a secret.
func Parse(text string, via *proxy.Proxy) (Location, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Fragment != "":
		return nil, errors.New("must be a URL such as s3://KEY:SECRET@bucket/prefix, with special characters percent-encoded")
	case u.Scheme == "s3":
		return parseBucket(u, via)
	case u.Scheme != "file":
		return nil, errors.New("must begin with file:// or s3://")
	case u.Host != "" && u.Host != "localhost" || u.User != nil || u.Path == "" || u.RawQuery != "":
		return nil, errors.New("must be an absolute path after file://, such as file:///var/backups/duepost")
	}
	return Folder(u.Path), nil
}

// OpenNewest opens the file that l is, or else the newest backup in it, and says which that was.
func OpenNewest(ctx context.Context, l Location) (content io.ReadCloser, source string, err error) {
	isFile, err := l.isFile(ctx)
	if err != nil {
		return nil, "", err
	} else if isFile {
		content, err = l.Open(ctx, "")
		return content, l.String(), err
	}
	names, err := l.List(ctx)
	if err != nil {
		return nil, "", err
	} else if len(names) == 0 {
		return nil, "", fmt.Errorf("%s is a directory or prefix with no backup in it", l)
	}
	newest := names[len(names)-1]
	content, err = l.Open(ctx, newest)
	return content, newest + " in " + l.String(), err
}
