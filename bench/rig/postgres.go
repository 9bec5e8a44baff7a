package rig

import (
	"context"
	"os"
	"strings"
	"syscall"

	"github.com/duepost/duepost/internal/testkit/pgdata"
)

// postgres is a server with PostgreSQL's default settings.
type postgres struct {
	url    string
	dir    *pgdata.Dir
	server *process
}

func (p *postgres) start(ctx context.Context, parent string) (err error) {
	if p.dir, err = pgdata.New(parent, token); err != nil {
		return err
	}
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	host, port, _ := strings.Cut(addr, ":")
	p.url = p.dir.URL(addr, "postgres")
	if p.server, err = startCommand(p.dir.Server(host, port)); err != nil {
		return err
	}
	err = p.server.await(ctx, func() bool {
		log, _ := os.ReadFile(p.server.logPath)
		return strings.Contains(string(log), "ready to accept connections")
	})
	if err != nil {
		return p.server.explain(err)
	}
	return nil
}

func (p *postgres) stop() error {
	if p.dir == nil {
		return nil
	}
	if p.server != nil {
		_ = p.server.cmd.Process.Signal(syscall.SIGQUIT) // which spares it a last checkpoint
		p.server.stop()
	}
	return os.RemoveAll(p.dir.Path)
}
