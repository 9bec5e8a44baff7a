package testkit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	processes "github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/pgdata"
)

// PostgresPassword is in every PostgreSQL URL, for tests that it is never shown.
const PostgresPassword = "postgres-test-secret"

// sharedPostgres is the server of this test binary, started on first use.
var sharedPostgres struct {
	once   sync.Once
	server *postgresServer
	err    error
}

// PostgresURL returns the URL of an empty database, which lasts as long as the
// test, on the server that this test binary shares.
func PostgresURL(t testing.TB) string {
	t.Helper()
	require.True(t, shared.managed, "testkit.PostgresURL needs a TestMain that calls testkit.Main")
	sharedPostgres.once.Do(func() {
		sharedPostgres.server, sharedPostgres.err = startPostgres("-c", "fsync=off", "-c", "max_connections=500")
	})
	require.NoError(t, sharedPostgres.err, "start the shared PostgreSQL")
	server, name := sharedPostgres.server, "test_"+strings.ToLower(rand.Text())
	require.NoError(t, server.exec("CREATE DATABASE "+name))
	t.Cleanup(func() { require.NoError(t, server.exec("DROP DATABASE "+name+" WITH (FORCE)")) })
	return server.url(name)
}

// Postgres is a PostgreSQL server that belongs to one test.
type Postgres struct {
	t      testing.TB
	server *postgresServer
}

// StartPostgres starts a private server as a local process, and stops it when
// the test ends. args are the server's, as in StartPostgres(t, "-c", "max_connections=5").
func StartPostgres(t testing.TB, args ...string) *Postgres {
	t.Helper()
	server, err := startPostgres(args...)
	require.NoError(t, err, "start a private PostgreSQL")
	t.Cleanup(server.stop)
	return &Postgres{t: t, server: server}
}

// URL returns the URL of the server's database.
func (p *Postgres) URL() string { return p.server.url("postgres") }

// Kill sends each of the server's processes SIGKILL.
func (p *Postgres) Kill() { p.server.end(syscall.SIGKILL) }

// Start runs the server again on the same port and directory, and waits until
// it has recovered. A server still running is killed first.
func (p *Postgres) Start() {
	p.t.Helper()
	p.Kill()
	require.NoError(p.t, await(p.server.launch), "restart a private PostgreSQL")
}

// Stop shuts the server down in order, as an operator would, ending its sessions.
func (p *Postgres) Stop() {
	p.t.Helper()
	require.NoError(p.t, p.server.child.Signal(syscall.SIGINT))
	<-p.server.exited
}

// Freeze stops the server with its connections open, as a hung machine would.
func (p *Postgres) Freeze() { p.server.signal(syscall.SIGSTOP) }

// Thaw lets a frozen server go on.
func (p *Postgres) Thaw() { p.server.signal(syscall.SIGCONT) }

type postgresServer struct {
	dir    *pgdata.Dir
	addr   string
	args   []string
	child  *os.Process
	exited chan struct{}
}

func startPostgres(args ...string) (_ *postgresServer, err error) {
	s := &postgresServer{args: args}
	// Another user cannot enter a test's own TempDir.
	if s.dir, err = pgdata.New("", PostgresPassword); err != nil {
		return nil, err
	}
	// Another program may take the port first.
	err = await(func() (err error) {
		if s.addr, err = freeAddr(); err != nil {
			return err
		}
		return s.launch()
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir.Path))
	}
	return s, nil
}

func (s *postgresServer) launch() error {
	log, err := os.Create(filepath.Join(s.dir.Path, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.dir.Server(loopback, portOf(s.addr), s.args...)
	if attributes := dieWithParent(); attributes != nil {
		attributes.Credential = cmd.SysProcAttr.Credential
		cmd.SysProcAttr = attributes
	}
	cmd.Stdout, cmd.Stderr = log, log

	exited, err := startChild(cmd)
	if err != nil {
		return err
	}
	s.child, s.exited = cmd.Process, exited

	for deadline := time.Now().Add(startTimeout); ; time.Sleep(5 * time.Millisecond) {
		running := s.running()
		output, err := os.ReadFile(log.Name())
		if strings.Contains(string(output), "ready to accept connections") {
			return nil
		}
		if err != nil || !running || time.Now().After(deadline) {
			s.end(syscall.SIGKILL)
			return errors.Join(fmt.Errorf("PostgreSQL on %s did not start:\n%s", s.addr, output), err)
		}
	}
}

func (s *postgresServer) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

// signal reaches the server's children one by one, since each has a process group of its own.
// Errors mean that a process has already ended.
func (s *postgresServer) signal(signal syscall.Signal) {
	if !s.running() {
		return
	}
	_ = s.child.Signal(syscall.SIGSTOP) // so that it starts no other meanwhile
	children, _ := (&processes.Process{Pid: int32(s.child.Pid)}).Children()
	for _, child := range children {
		_ = child.SendSignal(signal)
	}
	_ = s.child.Signal(signal)
}

func (s *postgresServer) end(signal syscall.Signal) {
	s.signal(signal)
	s.signal(syscall.SIGCONT)
	<-s.exited
}

// stop uses SIGQUIT, on which the server ends at once but frees its shared memory.
func (s *postgresServer) stop() {
	s.end(syscall.SIGQUIT)
	_ = os.RemoveAll(s.dir.Path) // it is a temporary directory
}

func (s *postgresServer) url(database string) string {
	return s.dir.URL(s.addr, database)
}

func (s *postgresServer) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}
