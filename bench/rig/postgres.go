package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// postgres is a server with PostgreSQL's default settings.
type postgres struct {
	url, dir string
	owner    *syscall.Credential // nil unless this is root, which PostgreSQL refuses to be
	server   *process
}

func (p *postgres) start(ctx context.Context, parent string) error {
	programs, err := postgresPrograms()
	if err != nil {
		return err
	}
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	if err := p.makeDir(parent); err != nil {
		return err
	}
	initdb := p.command(programs, "initdb", "-D", "data", "-U", "duepost", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}

	host, port, _ := strings.Cut(addr, ":")
	p.url = "postgres://duepost:" + token + "@" + addr + "/postgres?sslmode=disable"
	if p.server, err = startCommand(p.command(programs, "postgres", "-D", "data", "-h", host, "-p", port, "-k", "")); err != nil {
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

// postgresPrograms returns the directory of initdb and postgres, which Debian keeps off PATH.
func postgresPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(paths) > 0 {
		return filepath.Dir(paths[len(paths)-1]), nil
	}
	return "", errors.New("PostgreSQL's initdb is not on PATH; `scripts/need.sh postgres` installs it")
}

func (p *postgres) makeDir(parent string) (err error) {
	if p.dir, err = os.MkdirTemp(parent, "duepost-bench-postgres-"); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, uidErr := strconv.Atoi(nobody.Uid)
		gid, gidErr := strconv.Atoi(nobody.Gid)
		if err := errors.Join(uidErr, gidErr, os.Chown(p.dir, uid, gid)); err != nil {
			return err
		}
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return os.WriteFile(filepath.Join(p.dir, "password"), []byte(token), 0o644)
}

func (p *postgres) command(programs, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(programs, name), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

func (p *postgres) stop() error {
	if p.server != nil {
		_ = p.server.cmd.Process.Signal(syscall.SIGQUIT) // which spares it a last checkpoint
		p.server.stop()
	}
	return os.RemoveAll(p.dir)
}
