// Package pgdata makes temporary PostgreSQL data directories, for tests and benchmarks.
package pgdata

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Dir is ready for a server to run in. The caller removes Path.
type Dir struct {
	Path               string
	programs, password string
	owner              *syscall.Credential // nil unless this is root, which PostgreSQL refuses to be
}

// New makes a directory under parent, which the user nobody must be able to enter if this is root.
func New(parent, password string) (_ *Dir, err error) {
	d := &Dir{password: password}
	if d.programs, err = findPrograms(); err != nil {
		return nil, err
	}
	if d.Path, err = os.MkdirTemp(parent, "duepost-postgres-"); err != nil {
		return nil, err
	}
	if err := d.initialize(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(d.Path))
	}
	return d, nil
}

// Server returns the command of a server, with further args.
func (d *Dir) Server(host, port string, args ...string) *exec.Cmd {
	return d.command("postgres", append([]string{"-D", "data", "-h", host, "-p", port, "-k", ""}, args...)...)
}

// URL returns that of a database on the server at addr.
func (d *Dir) URL(addr, database string) string {
	return "postgres://duepost:" + d.password + "@" + addr + "/" + database + "?sslmode=disable"
}

// findPrograms returns the directory of initdb and postgres, which Debian keeps off PATH.
func findPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(paths) > 0 {
		return filepath.Dir(paths[len(paths)-1]), nil
	}
	return "", errors.New("PostgreSQL's initdb is not on PATH; `scripts/need.sh postgres` installs it")
}

func (d *Dir) initialize() error {
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, uidErr := strconv.Atoi(nobody.Uid)
		gid, gidErr := strconv.Atoi(nobody.Gid)
		if err := errors.Join(uidErr, gidErr, os.Chown(d.Path, uid, gid)); err != nil {
			return err
		}
		d.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	if err := os.WriteFile(filepath.Join(d.Path, "password"), []byte(d.password), 0o644); err != nil {
		return err
	}
	output, err := d.command("initdb", "-D", "data", "-U", "duepost", "-A", "scram-sha-256", "--pwfile", "password",
		"-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (d *Dir) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(d.programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = d.Path, &syscall.SysProcAttr{Credential: d.owner}
	return cmd
}
