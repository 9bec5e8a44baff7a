package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	minMajorVersion = 7

	installAdvice = "install one with `sudo apt install redis-server` (Debian, Ubuntu) or " +
		"`brew install valkey` (macOS), or set REDIS_URL to use a server of your own"
)

var versionPattern = regexp.MustCompile(`v=((\d+)\.\d+)`)

// program is an installed server.
type program struct {
	path string
	// release is a product and a version, such as "Valkey 9.1".
	release string
}

// candidates names the servers to look for: those on PATH, then the one that the
// .deb links at /usr/lib/duepost for /usr/bin/duepost.
func candidates() []string {
	names := []string{"valkey-server", "redis-server"}
	if self, err := os.Executable(); err == nil {
		names = append(names, filepath.Join(filepath.Dir(self), "../lib/duepost/redis-server"))
	}
	return names
}

// findPrograms returns the usable servers, the preferred one first.
func findPrograms(ctx context.Context) ([]program, error) {
	var usable []program
	var problems []error
	for _, name := range candidates() {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		found, err := identify(ctx, path)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		usable = append(usable, found)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case len(usable) > 0:
		return usable, nil
	case len(problems) > 0:
		return nil, fmt.Errorf("%w; upgrade it, or set REDIS_URL to use a server of your own", errors.Join(problems...))
	default:
		return nil, errors.New("neither valkey-server nor redis-server is on PATH; " + installAdvice)
	}
}

// identify asks the program what it is, since Valkey also installs itself as redis-server.
func identify(ctx context.Context, path string) (program, error) {
	output, err := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	banner := strings.TrimSpace(string(output))
	if err != nil {
		return program{}, fmt.Errorf("%s --version: %w: %q", path, err, banner)
	}
	version := versionPattern.FindStringSubmatch(banner)
	if version == nil {
		return program{}, fmt.Errorf("%s --version names no version: %q", path, banner)
	}
	release := "Valkey " + version[1]
	if strings.Contains(banner, "Redis server") {
		release = "Redis " + version[1]
	}
	if major, _ := strconv.Atoi(version[2]); major < minMajorVersion {
		return program{}, fmt.Errorf("%s is %s, and duepost needs %d.0 or later", path, release, minMajorVersion)
	}
	return program{path: path, release: release}, nil
}

// chooseProgram stays with the product that wrote the data, since recent Redis
// and Valkey cannot read each other's files. If that product is gone the other
// gets to try: it refuses files it cannot read, and leaves them as they are.
func chooseProgram(installed []program, lastWriter string) program {
	product, _, _ := strings.Cut(lastWriter, " ")
	for _, candidate := range installed {
		if strings.HasPrefix(candidate.release, product+" ") {
			return candidate
		}
	}
	return installed[0]
}
