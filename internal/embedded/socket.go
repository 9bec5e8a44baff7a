package embedded

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	// maxSocketPath is the limit on macOS; Linux allows four bytes more.
	maxSocketPath = 103

	pollInterval = 10 * time.Millisecond
	askTimeout   = 2 * time.Second
)

// dialableSocket returns a path to the socket in dir that is short enough to
// dial, valid until release. The socket itself always stays in dir, where the
// next duepost can find it.
func dialableSocket(dir string) (path string, release func() error, err error) {
	switch path = filepath.Join(dir, socketName); {
	case len(path) <= maxSocketPath:
		return path, func() error { return nil }, nil
	case runtime.GOOS == "linux":
		return socketViaProc(dir)
	default:
		return socketViaLink(dir)
	}
}

// socketViaProc needs no temporary files, which a cleaner could take from a
// long-running server.
func socketViaProc(dir string) (path string, release func() error, err error) {
	handle, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	path = fmt.Sprintf("/proc/self/fd/%d", handle.Fd())
	if _, err := os.Stat(path); err != nil {
		return "", nil, errors.Join(fmt.Errorf("too long for a socket path without /proc: %w", err), handle.Close())
	}
	return filepath.Join(path, socketName), handle.Close, nil
}

// socketViaLink puts its link in a new private directory, so that no other user
// of the temporary directory can plant or swap it.
func socketViaLink(dir string) (path string, release func() error, err error) {
	private, err := os.MkdirTemp("", "duepost-")
	if err != nil {
		return "", nil, err
	}
	release = func() error { return os.RemoveAll(private) }
	path = filepath.Join(private, socketName)
	if len(path) > maxSocketPath {
		return "", nil, errors.Join(errors.New("too long for a socket path, and so is TMPDIR; shorten either"), release())
	}
	if err := os.Symlink(filepath.Join(dir, socketName), path); err != nil {
		return "", nil, errors.Join(err, release())
	}
	return path, release, nil
}

func socketURL(path string) string {
	return (&url.URL{Scheme: "unix", Path: path}).String()
}

// serving reports whether the server answers and has loaded its data, until
// when it refuses DBSIZE.
func serving(socket string) bool {
	reply, err := ask(socket, "DBSIZE")
	return err == nil && strings.HasPrefix(reply, ":")
}

// ask sends one command and returns the first line of the reply. A Redis client
// would retry and log the failures that are expected here.
func ask(socket, command string) (string, error) {
	conn, err := net.DialTimeout("unix", socket, askTimeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(askTimeout)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintf(conn, "%s\r\n", command); err != nil {
		return "", err
	}
	return bufio.NewReader(conn).ReadString('\n')
}
