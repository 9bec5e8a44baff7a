package testkit

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const loopback = "127.0.0.1"

var errPortTaken = errors.New("the port is taken")

// role is the part that a process plays.
type role int

const (
	plainServer role = iota
	tlsServer
	clusterNode
	sentinel
)

// process is a server running as a child of the test binary.
type process struct {
	dir     string
	role    role
	args    []string
	addr    string // chosen by the first start
	busAddr string // where a Cluster node hears from its peers
	child   *os.Process
	exited  chan struct{}
}

// start launches the server. Another program may take its port first: a new
// server then picks another, and a restarted one waits for its own.
func (p *process) start() (err error) {
	isNew := p.addr == ""
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(50 * time.Millisecond) {
		if isNew {
			if p.addr, err = freeAddr(); err != nil {
				return err
			}
			if p.busAddr, err = freeAddr(); err != nil {
				return err
			}
		}
		if err = p.launch(); !errors.Is(err, errPortTaken) || time.Now().After(deadline) {
			return err
		}
	}
}

func (p *process) launch() error {
	program, err := serverProgram()
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(p.dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(program, p.commandLine()...)
	cmd.Dir = p.dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()

	exited, err := startChild(cmd)
	if err != nil {
		return err
	}
	p.child, p.exited = cmd.Process, exited
	if err := p.awaitReady(log.Name()); err != nil {
		p.kill()
		return fmt.Errorf("%s on %s: %w", program, p.addr, err)
	}
	return nil
}

func (p *process) commandLine() []string {
	port := portOf(p.addr)
	args := slices.Concat([]string{"--bind", loopback, "--port", port, "--repl-diskless-sync-delay", "0"}, durableArgs)
	switch p.role {
	case plainServer:
	case tlsServer:
		args = append(args, "--port", "0", "--tls-port", port)
	case clusterNode:
		args = append(args, "--cluster-enabled", "yes", "--cluster-port", portOf(p.busAddr))
	case sentinel:
		args = []string{sentinelConfig, "--sentinel", "--bind", loopback, "--port", port}
	}
	return append(args, p.args...)
}

// awaitReady watches the log rather than the port, where a stranger might answer.
func (p *process) awaitReady(logPath string) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(5 * time.Millisecond) {
		running := p.running()
		output, err := os.ReadFile(logPath)
		switch log := string(output); {
		case err != nil:
			return err
		case strings.Contains(log, readyLine), strings.Contains(log, sentinelReadyLine):
			return nil
		case strings.Contains(strings.ToLower(log), syscall.EADDRINUSE.Error()):
			return errPortTaken
		case !running:
			return fmt.Errorf("exited at start:\n%s", log)
		case time.Now().After(deadline):
			return fmt.Errorf("not ready after %s:\n%s", startTimeout, log)
		}
	}
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.child.Kill() // fails only if it has already ended
	<-p.exited
}

func serverProgram() (string, error) {
	if program := os.Getenv("DUEPOST_TEST_SERVER"); program != "" {
		return exec.LookPath(program)
	}
	for _, program := range []string{"valkey-server", "redis-server"} {
		if path, err := exec.LookPath(program); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither valkey-server nor redis-server is on PATH; `make test` installs one")
}

func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func portOf(addr string) string {
	return strings.TrimPrefix(addr, loopback+":")
}

// await polls until check passes, and returns its last error if it never does.
func await(check func() error) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
