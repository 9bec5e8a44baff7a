// Package embedded runs a real valkey-server or redis-server as a supervised
// child process, so that duepost needs no store of the user's own.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	minRestartDelay = 50 * time.Millisecond
	maxRestartDelay = 5 * time.Second
	// stableAfter is how long a server must serve for earlier failures to be forgotten.
	stableAfter = 30 * time.Second
	// recordInterval is how soon a new incremental file is known to hold data.
	recordInterval = time.Second
)

// Options configure a Server.
type Options struct {
	// Dir is the data directory. It is created if missing.
	Dir string
	// MaxMemory is the store's limit in bytes. Zero means a third of the memory
	// available, which leaves room for rewriting the append-only file.
	MaxMemory int64
	// Cache makes it an instance that evicts and persists nothing. It needs a Dir of its own.
	Cache bool
	// Log receives restarts and the server's own warnings. Nil means slog.Default.
	Log *slog.Logger

	// writer stands in for the last writer of a new directory, to choose the program.
	writer string
	// distrustBase has the server validate the inside of every value that it loads.
	distrustBase bool
}

// Server is a running store. It is restarted whenever it dies, until Stop.
type Server struct {
	dir     *dataDir
	program program
	args    []string
	cache   bool
	log     *slog.Logger
	relay   *relay

	stopping chan struct{}
	stopOnce sync.Once
	stopped  chan struct{}
	stopErr  error
}

// Start locks the data directory, starts the store, and returns once it has
// loaded its data, however long that takes. Cancelling ctx abandons the start,
// and has no effect afterwards.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s, err := start(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("embedded store: %w", err)
	}
	return s, nil
}

func start(ctx context.Context, opts Options) (_ *Server, err error) {
	log := cmp.Or(opts.Log, slog.Default())
	maxMemory, err := memoryLimit(opts.MaxMemory)
	if err != nil {
		return nil, err
	}
	installed, err := findPrograms(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := openDataDir(ctx, opts.Dir, log)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, dir.close())
		}
	}()
	writer, err := dir.lastWriter()
	if err != nil {
		return nil, err
	}

	s := &Server{
		dir:      dir,
		program:  chooseProgram(installed, cmp.Or(writer, opts.writer)),
		args:     serverArgs(maxMemory, opts.Cache),
		cache:    opts.Cache,
		log:      log,
		relay:    &relay{log: log},
		stopping: make(chan struct{}),
		stopped:  make(chan struct{}),
	}
	if opts.distrustBase {
		s.args = append(s.args, "--sanitize-dump-payload", "yes")
	}
	first, err := s.launch(ctx.Done())
	switch {
	case errors.Is(err, errAbandoned):
		return nil, context.Cause(ctx)
	case errors.As(err, new(*exitedError)) && writer != "" && writer != s.program.release:
		return nil, fmt.Errorf("%w\nThe data was last written by %s, and %s may be unable to read it: install %[2]s or later",
			err, writer, s.program.release)
	case err != nil:
		return nil, err
	}
	if err := dir.recordWriter(s.program.release); err != nil {
		return nil, errors.Join(err, first.stop())
	}
	log.Info("embedded store started", "server", s.program.release, "dir", dir.path, "max_memory", maxMemory)
	go s.supervise(first)
	return s, nil
}

// URL returns the store's unix:// URL, which holds across restarts. It is for
// use by this process.
func (s *Server) URL() string {
	return socketURL(s.dir.socket)
}

// FreeDisk returns the bytes that the store can still write.
func (s *Server) FreeDisk() (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(s.dir.path, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}

// Stop shuts the store down and unlocks the data directory. It is safe to call twice.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() { close(s.stopping) })
	<-s.stopped
	return s.stopErr
}

// launch starts a server and waits until it serves, dies or is abandoned.
func (s *Server) launch(abandon <-chan struct{}) (*child, error) {
	if err := s.dir.removeUnfinishedRewrites(); err != nil {
		return nil, err
	}
	if !s.cache {
		if err := s.dir.checkFiles(s.log); errors.As(err, new(*damage)) {
			return nil, s.dir.withAdvice(err)
		} else if err != nil {
			return nil, err
		}
	}
	c, err := spawn(s.program.path, s.args, s.dir, s.relay)
	if err != nil {
		return nil, err
	}
	for !serving(s.dir.socket) {
		select {
		case <-c.exited:
			return nil, s.dir.explain(&exitedError{c.exitError()})
		case <-abandon:
			_ = c.stop() // it has taken no writes, so how it ends does not matter
			return nil, errAbandoned
		case <-time.After(pollInterval):
		}
	}
	return c, nil
}

var errAbandoned = errors.New("start abandoned")

// exitedError is the end of a server that never came to serve.
type exitedError struct{ error }

func (s *Server) supervise(current *child) {
	defer close(s.stopped)
	defer func() { s.stopErr = errors.Join(s.stopErr, s.dir.close()) }()

	var failures uint
	for {
		since := time.Now()
		if !s.watch(current) {
			s.stopErr = current.stop()
			return
		}
		if time.Since(since) > stableAfter {
			failures = 0
		}
		for err := current.exitError(); err != nil; current, err = s.launch(s.stopping) {
			failures++
			if errors.Is(err, errAbandoned) || !s.backOff(failures, err) {
				return
			}
		}
		if worthLogging(failures) {
			s.log.Info("embedded store restarted")
		}
	}
}

// watch waits until the server dies. It returns false if Stop came first.
func (s *Server) watch(current *child) bool {
	record := func() {
		if !s.cache {
			// It can fail during a rewrite or on a full disk, and is tried again.
			_ = s.dir.recordFileInUse()
		}
	}
	defer record()
	for {
		select {
		case <-s.stopping:
			return false
		case <-current.exited:
			return true
		case <-time.After(recordInterval):
			record()
		}
	}
}

// backOff reports a failure and waits. It returns false if Stop came first.
func (s *Server) backOff(failures uint, cause error) bool {
	if worthLogging(failures) {
		s.log.Error("embedded store is down; restarting it", "failures", failures, "error", cause)
	}
	select {
	case <-time.After(min(minRestartDelay<<min(failures-1, 16), maxRestartDelay)):
		return true
	case <-s.stopping:
		return false
	}
}

// worthLogging picks failures 1, 2, 4, 8 and so on, so a crash loop cannot fill the log.
func worthLogging(failures uint) bool { return bits.OnesCount(failures) == 1 }

// serverArgs name no directory: the server runs inside its own, so the path
// needs no quoting and does not count toward the socket's length limit.
func serverArgs(maxMemory int64, cache bool) []string {
	args := []string{
		"--port", "0",
		"--unixsocket", socketName,
		"--unixsocketperm", "600",
		"--save", "",
		"--maxmemory", strconv.FormatInt(maxMemory, 10),
		"--loglevel", "warning",
		// So that freeing a large key holds up nothing.
		"--lazyfree-lazy-expire", "yes", "--lazyfree-lazy-server-del", "yes", "--lazyfree-lazy-eviction", "yes",
	}
	if cache {
		return append(args, "--maxmemory-policy", "allkeys-lru")
	}
	return append(args, "--maxmemory-policy", "noeviction", "--appendonly", "yes", "--appendfsync", "always", "--aof-load-truncated", "no")
}

func memoryLimit(configured int64) (int64, error) {
	if configured < 0 {
		return 0, fmt.Errorf("STORE_MAX_MEMORY is negative: %d", configured)
	}
	if configured > 0 {
		return configured, nil
	}
	available, err := memlimit.FromSystem()
	if err != nil {
		return 0, fmt.Errorf("cannot tell how much memory there is; set STORE_MAX_MEMORY: %w", err)
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return int64(available / 3), nil
}
