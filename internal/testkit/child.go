package testkit

import (
	"os/exec"
	"runtime"
)

// startChild starts a server's process, and returns a channel that is closed when it has ended.
func startChild(cmd *exec.Cmd) (chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// The parent-death signal fires when the spawning thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // its log says why it ended
	}()
	return exited, <-started
}
