package duepost

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// Patience bounds every wait. It is generous because only a failing test spends it.
	Patience = 3 * time.Minute

	pollInterval = 10 * time.Millisecond
	cleanupGrace = 5 * time.Second
)

// Env is a set of environment variables.
type Env map[string]string

// With returns a copy of e in which the variables of other are set too.
func (e Env) With(other Env) Env {
	merged := Env{}
	maps.Copy(merged, e)
	maps.Copy(merged, other)
	return merged
}

// Process is a program running as a child of the test. It ends with the test,
// and its output is shown if the test failed.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output string // the directory of the files stdout and stderr
	exited chan struct{}
}

// Start runs any program in dir. It inherits nothing but PATH, so the
// developer's own settings cannot reach it.
func Start(t testing.TB, dir string, env Env, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(program, args...), output: t.TempDir(), exited: make(chan struct{})}
	p.cmd.Dir = dir
	p.cmd.SysProcAttr = dieWithParent()
	for name, value := range (Env{"PATH": os.Getenv("PATH")}).With(env) {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	// Files, since a pipe stays open for as long as any grandchild lives.
	stdout, stderr := p.create("stdout"), p.create("stderr")
	defer stdout.Close()
	defer stderr.Close()
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr

	started := make(chan error)
	go func() {
		defer close(p.exited)
		// The parent-death signal fires when the spawning thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- p.cmd.Start()
		_ = p.cmd.Wait() // Wait reports the exit code
	}()
	require.NoError(t, <-started)
	t.Cleanup(p.cleanUp)
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.read("stdout") }

// Log returns what the process has written to standard error so far.
func (p *Process) Log() string { return p.read("stderr") }

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL to the process alone, not to its children, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has already ended
	<-p.exited
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the process to end and returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	require.True(p.t, p.exitsWithin(Patience), "%s is still running after %s", p.cmd, Patience)
	return p.cmd.ProcessState.ExitCode()
}

// AwaitLine waits until the process prints a line that matches pattern as a
// whole, and returns that line followed by the pattern's groups.
func (p *Process) AwaitLine(pattern string) []string {
	p.t.Helper()
	match := p.await(p.Stdout, regexp.MustCompile(`(?m)^(?:`+pattern+`)\n`))
	require.NotNil(p.t, match, "%s never printed a line like %s", p.cmd, pattern)
	return match
}

// await returns nil if the process ends, or patience does, without a match.
func (p *Process) await(output func() string, pattern *regexp.Regexp) []string {
	for deadline := time.Now().Add(Patience); ; {
		isLastLook := p.exitsWithin(pollInterval) || time.Now().After(deadline)
		if match := pattern.FindStringSubmatch(output()); match != nil || isLastLook {
			return match
		}
	}
}

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// cleanUp asks before it kills, so that a server can stop its embedded store
// before the data directory is removed.
func (p *Process) cleanUp() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has already ended
	if !p.exitsWithin(cleanupGrace) {
		p.Kill()
	}
	if p.t.Failed() {
		p.t.Logf("%s (%s)\nstdout:\n%s\nstderr:\n%s", p.cmd, p.cmd.ProcessState, p.Stdout(), p.Log())
	}
}

func (p *Process) create(name string) *os.File {
	file, err := os.Create(filepath.Join(p.output, name))
	require.NoError(p.t, err)
	return file
}

func (p *Process) read(name string) string {
	content, err := os.ReadFile(filepath.Join(p.output, name))
	require.NoError(p.t, err)
	return string(content)
}
