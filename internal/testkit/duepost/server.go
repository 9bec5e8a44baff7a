// Package duepost builds the duepost binary and runs it as real processes, for
// tests that start, signal, kill and restart it as an operator would.
package duepost

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/joho/godotenv"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
)

var listeningLine = regexp.MustCompile(`"msg":"listening".*?"address":"([^"]+)"`)

// Options say where and how duepost runs. The zero value gives it an empty
// working directory, a free loopback port and a JSON log.
type Options struct {
	// Program is a duepost to run in place of the one that this checkout builds.
	Program string
	// Dir is the working directory.
	Dir string
	// App, if set, fills HTTP_TOKENS and SIGNING_KEYS for an app of that name.
	// Servers given the same name have the same token and keys.
	App string
	// Env holds settings, and overrides everything above.
	Env Env
	// Flags follow the command of a server.
	Flags []string
}

func (o Options) withDefaults(t testing.TB) Options {
	if o.Program == "" {
		o.Program = Build(t, "cmd/duepost")
	}
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	defaults := Env{"LISTEN_ADDR": "127.0.0.1:0", "LOG_FORMAT": "json"}
	if program := os.Getenv("DUEPOST_TEST_SERVER"); program != "" {
		defaults["PATH"] = pathPreferring(t, program)
	}
	if o.App != "" {
		secret := func(use string) [sha256.Size]byte { return sha256.Sum256([]byte(use + o.App)) }
		defaults["HTTP_TOKENS"] = fmt.Sprintf("%s:%x", o.App, secret("token"))
		defaults["SIGNING_KEYS"] = fmt.Sprintf("%s:sig_%x:sig_%x", o.App, secret("current"), secret("next"))
	}
	if url := o.Env["REDIS_URL"]; url != "" && testkit.HasDatabase(url) {
		defaults["DATABASE_URL"] = testkit.DatabaseOf(t, url)
	}
	o.Env = defaults.With(o.Env)
	return o
}

// pathPreferring returns a PATH on which program is the embedded store's first choice.
func pathPreferring(t testing.TB, program string) string {
	program, err := exec.LookPath(program)
	require.NoError(t, err, "DUEPOST_TEST_SERVER")
	dir := t.TempDir()
	require.NoError(t, os.Symlink(program, filepath.Join(dir, "valkey-server")))
	return dir + string(os.PathListSeparator) + os.Getenv("PATH")
}

// Run starts duepost with any arguments and waits for nothing. It suits
// commands that end by themselves, and servers that should refuse to start.
func Run(t testing.TB, options Options, args ...string) *Process {
	t.Helper()
	options = options.withDefaults(t)
	return Start(t, options.Dir, options.Env, options.Program, args...)
}

// Shell is Run for a shell script, in which "$0" is duepost.
func Shell(t testing.TB, options Options, script string) *Process {
	t.Helper()
	options = options.withDefaults(t)
	return Start(t, options.Dir, options.Env, "sh", "-c", script, options.Program)
}

// Credentials are what a client and a receiver need to know about a server.
type Credentials struct {
	URL        string
	Token      string
	CurrentKey string
	NextKey    string
}

// Env returns the credentials as the variables that the QStash SDKs read.
func (c Credentials) Env() Env {
	return Env{
		"QSTASH_URL":                 c.URL,
		"QSTASH_TOKEN":               c.Token,
		"QSTASH_CURRENT_SIGNING_KEY": c.CurrentKey,
		"QSTASH_NEXT_SIGNING_KEY":    c.NextKey,
	}
}

// Server is a duepost that has become ready. Restart replaces its Process.
type Server struct {
	*Process
	Credentials

	t       testing.TB
	command string
	options Options
}

// Dev starts `duepost dev` and waits until it is ready. Its credentials are the
// ones it printed.
func Dev(t testing.TB, options Options) *Server {
	t.Helper()
	return startServer(t, options, "dev")
}

// Serve starts `duepost serve` and waits until it is ready. Its credentials are
// the first in HTTP_TOKENS and SIGNING_KEYS, from the options or else from .env.
func Serve(t testing.TB, options Options) *Server {
	t.Helper()
	return startServer(t, options, "serve")
}

func startServer(t testing.TB, options Options, command string) *Server {
	t.Helper()
	s := &Server{t: t, command: command, options: options.withDefaults(t)}
	s.start()
	return s
}

// Addr returns the host and port the server listens on.
func (s *Server) Addr() string { return s.options.Env["LISTEN_ADDR"] }

// Dir returns the server's working directory.
func (s *Server) Dir() string { return s.options.Dir }

// Restart runs the server again with the same address, settings and data, and
// waits until it is ready. A server still running is killed first.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.start()
}

// RestartAs is Restart with another program, and with more settings.
func (s *Server) RestartAs(program string, env Env) {
	s.t.Helper()
	s.options.Program, s.options.Env = program, s.options.Env.With(env)
	s.Restart()
}

func (s *Server) start() {
	s.t.Helper()
	s.options.Env["LISTEN_ADDR"] = s.launch()
	if s.command == "dev" {
		s.Credentials = s.printedCredentials()
	} else {
		s.Credentials = s.configuredCredentials()
	}
}

// launch returns the address listened on. It outwaits any connection that was
// given the port while the server was down.
func (s *Server) launch() string {
	s.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * pollInterval) {
		s.Process = Run(s.t, s.options, append([]string{s.command}, s.options.Flags...)...)
		if match := s.await(s.Log, listeningLine); match != nil {
			return match[1]
		}
		isPortTaken := strings.Contains(s.Log(), syscall.EADDRINUSE.Error())
		require.True(s.t, isPortTaken && time.Now().Before(deadline), "duepost %s did not become ready", s.command)
	}
}

func (s *Server) printedCredentials() Credentials {
	s.t.Helper()
	return Credentials{
		URL:        s.AwaitLine(`QSTASH_URL=(\S+)`)[1],
		Token:      s.AwaitLine(`QSTASH_TOKEN=(\S+)`)[1],
		CurrentKey: s.AwaitLine(`QSTASH_CURRENT_SIGNING_KEY=(\S+)`)[1],
		NextKey:    s.AwaitLine(`QSTASH_NEXT_SIGNING_KEY=(\S+)`)[1],
	}
}

func (s *Server) configuredCredentials() Credentials {
	s.t.Helper()
	file, err := godotenv.Read(filepath.Join(s.Dir(), ".env"))
	if !os.IsNotExist(err) {
		require.NoError(s.t, err)
	}
	settings := Env(file).With(s.options.Env)
	credentials := Credentials{URL: "http://" + s.Addr()}
	credentials.Token, _ = firstEntry(settings["HTTP_TOKENS"])
	credentials.CurrentKey, credentials.NextKey = firstEntry(settings["SIGNING_KEYS"])
	return credentials
}

// firstEntry returns a and b from a list that begins "app:a:b".
func firstEntry(list string) (a, b string) {
	entry, _, _ := strings.Cut(list, ",")
	_, fields, _ := strings.Cut(entry, ":")
	a, b, _ = strings.Cut(fields, ":")
	return a, b
}
