package embedded

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is how long a server may take to shut down before it is killed.
// Killing it loses nothing, since every write was synced before its reply.
const stopTimeout = 10 * time.Second

// child is one run of the server program.
type child struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// lastOutput may be read once exited is closed.
	lastOutput []string
}

func spawn(path string, args []string, dir *dataDir, relay *relay) (*child, error) {
	output, outputSink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer outputSink.Close()

	cmd := exec.Command(path, args...)
	cmd.Dir = dir.path
	// The server refuses to start in a locale that is not installed.
	cmd.Env = append(cmd.Environ(), "LC_ALL=C")
	cmd.Stdout, cmd.Stderr = outputSink, outputSink
	cmd.ExtraFiles = []*os.File{dir.serverLock}
	// In a group of its own the server misses Ctrl-C, and so stays up while duepost drains.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stopWithParent(cmd.SysProcAttr)

	c := &child{cmd: cmd, exited: make(chan struct{})}
	lastOutput := make(chan []string, 1)
	go func() {
		defer output.Close()
		lastOutput <- relay.copy(output)
	}()

	started := make(chan error)
	go func() {
		// The parent-death signal fires when the spawning thread ends, so hold on to it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		// A fork that was rewriting the append-only file outlives a killed server.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		c.lastOutput = <-lastOutput
		close(c.exited)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

// stop asks the server to shut down and waits until it has.
func (c *child) stop() error {
	_ = c.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has already ended
	overdue := time.AfterFunc(stopTimeout, func() { _ = c.cmd.Process.Kill() })
	<-c.exited
	if !overdue.Stop() {
		return fmt.Errorf("%s did not shut down within %s and was killed", c.cmd.Path, stopTimeout)
	}
	return nil
}

// exitError describes how a server that has exited came to its end.
func (c *child) exitError() error {
	if len(c.lastOutput) == 0 {
		return fmt.Errorf("%s ended (%s)", c.cmd.Path, c.cmd.ProcessState)
	}
	return fmt.Errorf("%s ended (%s) in %s; its last output:\n  %s",
		c.cmd.Path, c.cmd.ProcessState, c.cmd.Dir, strings.Join(c.lastOutput, "\n  "))
}
