package duepost

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// builds maps a package's path to the function that builds it, once.
var builds sync.Map

// Build compiles a main package of this module, such as "cmd/duepost", once per
// test run, and returns the program's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	root := Root(t)
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(root, pkg) }))
	program, err := once.(func() (string, error))()
	require.NoError(t, err, "build %s", pkg)
	return program
}

// build keeps programs under bin/, where an unchanged one is not linked again.
func build(root, pkg string) (string, error) {
	program := filepath.Join(root, "bin", "test", pkg)
	if err := os.MkdirAll(filepath.Dir(program), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(program + ".lock") // other packages' tests build it too
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./"+pkg)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return program, nil
}

// Root returns the directory that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	require.NoError(t, err, "find the module's root")
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	return root, dependOnSources(root)
})

// dependOnSources reads every source directory. The go command sees nothing of
// what a child process reads, and would otherwise report a cached pass after the
// server had changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "bin", "data", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		}
		return err
	})
}
