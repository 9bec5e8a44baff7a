package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

const (
	patience     = 2 * time.Minute // for anything that should take seconds
	stopGrace    = 10 * time.Second
	logTailBytes = 2000
)

// process is a child whose output goes to a file, so that copying it costs the
// harness nothing.
type process struct {
	cmd     *exec.Cmd
	usage   *ps.Process
	logPath string
	exited  chan struct{}
}

func startProcess(dir string, command []string, env ...string) (*process, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "OUTBOUND_PROXY=none"), env...)
	return startCommand(cmd)
}

func startCommand(cmd *exec.Cmd) (*process, error) {
	log, err := os.CreateTemp(cmd.Dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd, &ps.Process{Pid: int32(cmd.Process.Pid)}, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// await polls until the condition holds.
func (p *process) await(ctx context.Context, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !condition() {
		select {
		case <-p.exited:
			return errors.New(p.cmd.ProcessState.String())
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// explain adds the end of the process's output to err.
func (p *process) explain(err error) error {
	log, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("%w\n%s", err, log[max(0, len(log)-logTailBytes):])
}

// stop asks first, so that a binary that is being profiled can write its profile.
func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	kill := time.AfterFunc(stopGrace, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	<-p.exited
}

func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
