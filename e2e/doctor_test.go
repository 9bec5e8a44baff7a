package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/signing"
)

func TestDoctorWithTheSettingsOfAServerThatRunsElsewhere(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	server := duepost.Dev(t, duepost.Options{App: app})

	report := runDoctor(t, duepost.Options{App: app, Env: server.Env()})

	report.has("settings", "skipped", "does not run from this directory")
	report.allAre("skipped", "store", "persistence")
	report.allAre("ok", "server", "round trip")
}

func TestDoctorBesideDev(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	beside := duepost.Options{Dir: server.Dir(), Env: duepost.Env{"LISTEN_ADDR": server.Addr()}}

	report := runDoctor(t, beside)

	report.has("store", "ok", "embedded")
	report.has("round trip", "ok", "signature verified")
	report.has("database", "ok", "up to date")
	report.has("alerts", "warning", "ALERT_URL is not set")
	report.has("history", "ok", "HISTORY_RETENTION is 7d")
	report.allAre("ok", "settings", "persistence", "eviction", "memory", "store clock", "server", "server clock", "keys")
	assertDoctorLeftNothing(t, server)
	forPeople := outputOf(t, duepost.Run(t, beside, "doctor"))
	assert.Regexp(t, `(?m)^ok +eviction +noeviction`, forPeople)
	assert.NotContains(t, forPeople, server.Token)

	require.Zero(t, server.Stop())
	report = runDoctor(t, beside)
	report.has("store", "broken", "does not answer")
	report.has("server", "broken", "no answer")
	report.allAre("skipped", "persistence", "round trip")
}

func TestDoctorBesideServeOnALockedDownStore(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t, "--maxmemory", "64mb")
	cache := testkit.StartRedis(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
	require.NoError(t, store.Client().ACLSetUser(t.Context(), "default", "-@admin").Err())
	options := duepost.Options{App: "shop", Env: duepost.Env{"REDIS_URL": store.URL(), "CACHE_REDIS_URL": cache.URL()}}
	server := duepost.Serve(t, options)
	options.Env["LISTEN_ADDR"] = server.Addr()

	report := runDoctor(t, options)

	report.has("persistence", "ok", "CONFIG is disabled")
	report.has("round trip", "ok", "pull queue.*refuses loopback")
	report.allAre("ok", "settings", "store", "eviction", "memory", "cache", "server", "keys")
	assertDoctorLeftNothing(t, server)
	runDoctor(t, options, "--to", "http://127.0.0.1:1/").has("round trip", "broken", "ALLOW_DESTINATIONS")

	call[any](t, server, http.MethodPost, "/v2/keys/rotate", "")
	runDoctor(t, options).has("keys", "warning", "^SIGNING_KEYS")

	store.Kill()
	waitFor(t, "the server to notice", func() bool {
		status, _ := send(t, http.MethodGet, server.URL+"/healthz", "", nil)
		return status != http.StatusOK
	})
	report = runDoctor(t, options)
	report.has("store", "broken", "cannot reach")
	report.has("server", "broken", "cannot use its store")
}

func TestDoctorFromALaptop(t *testing.T) {
	t.Parallel()
	readOnly, full := auth.GenerateSecret("shop"), auth.GenerateSecret("shop")
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"HTTP_TOKENS": "shop:" + full + ",shop:" + readOnly + ":read"}})
	laptop := func(env duepost.Env, args ...string) doctorReport {
		return runDoctor(t, duepost.Options{Env: duepost.Env{"QSTASH_URL": server.URL, "QSTASH_TOKEN": full}.With(env)}, args...)
	}

	report := laptop(nil)
	report.allAre("skipped", "settings", "store", "persistence", "eviction", "memory", "store clock", "cache")
	report.allAre("ok", "server", "server clock", "keys", "round trip")

	laptop(duepost.Env{"QSTASH_TOKEN": "unknown"}).has("keys", "broken", "does not know the token")
	laptop(duepost.Env{"QSTASH_TOKEN": readOnly}).allAre("skipped", "keys", "round trip")
	laptop(duepost.Env{"QSTASH_CURRENT_SIGNING_KEY": signing.NewKey()}).has("keys", "broken", "neither")
	laptop(duepost.Env{"QSTASH_CURRENT_SIGNING_KEY": server.CurrentKey}).has("keys", "warning", "after a rotation")
	laptop(duepost.Env{"HTTP_TOKENS": "other:" + auth.GenerateSecret("other")}).has("settings", "skipped", "another server's")

	answering := func(status int) string {
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Upstash-NonRetryable-Error", "true") // which counts only with 489
			w.WriteHeader(status)
		}))
		t.Cleanup(receiver.Close)
		return receiver.URL
	}
	laptop(nil, "--to", answering(202)).has("round trip", "ok", "answered 202")
	laptop(nil, "--to", answering(500)).has("round trip", "broken", "500")
	laptop(nil, "--to", answering(489)).has("round trip", "broken", "489")

	// A proxy stands for a server whose clock, or whose keys, are not what they should be.
	laptop(throughProxy(t, server, func(r *http.Response) {
		r.Header.Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
	})).has("server clock", "broken", "behind")
	laptop(throughProxy(t, server, func(r *http.Response) {
		for i := 0; i < 2 && r.Request.URL.Path == "/v2/keys"; i++ {
			call[any](t, server, http.MethodPost, "/v2/keys/rotate", "")
		}
	})).has("round trip", "broken", "wrong key")

	assertDoctorLeftNothing(t, server)
}

// throughProxy returns a QSTASH_URL that leads to server, and shows each response to inspect.
func throughProxy(t *testing.T, server *duepost.Server, inspect func(*http.Response)) duepost.Env {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Addr()})
	proxy.Transport = client.Transport
	proxy.ModifyResponse = func(r *http.Response) error {
		inspect(r)
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return duepost.Env{"QSTASH_URL": front.URL}
}

func TestDoctorWithdrawsItsMessageWhenInterrupted(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	hanging := startDestination(t, server)
	var isWatching atomic.Bool
	env := server.Env().With(throughProxy(t, server, func(r *http.Response) {
		if r.Request.URL.Path == "/v2/logs" {
			isWatching.Store(true)
		}
	}))
	doctor := duepost.Run(t, duepost.Options{Env: env}, "doctor", "--timeout", "5m", "--to", hanging.URL)
	id := hanging.next().MessageID
	// A delivery can overtake the reply that tells its publisher the id.
	waitFor(t, "doctor to watch its message", isWatching.Load)

	assert.Positive(t, doctor.Stop(), "exit code")

	_, logs := send(t, http.MethodGet, server.URL+"/v2/logs?messageId="+id, "", bearer(server.Token))
	assert.Contains(t, logs, `"CANCEL`)
}

func TestDoctorReportsOnAStoreThatServeWouldRefuse(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t, "--appendonly", "no", "--maxmemory", "64mb", "--maxmemory-policy", "volatile-lru")

	report := doctorOnStore(t, store.URL(), duepost.Env{"CACHE_REDIS_URL": store.URL() + "/1"})

	report.has("store", "ok", `^(Redis|Valkey) \d+\.`)
	report.has("persistence", "broken", "no append-only file")
	report.has("eviction", "broken", "volatile-lru")
	report.has("cache", "broken", "holds the messages")
	assert.NotContains(t, store.Client().Info(t.Context(), "keyspace").Val(), "keys=", "doctor wrote to the store")

	unlimited := testkit.StartRedis(t, "--appendfsync", "everysec")
	report = doctorOnStore(t, store.URL(), duepost.Env{"REDIS_ALLOW_NO_AOF": "true", "CACHE_REDIS_URL": unlimited.URL()})
	report.has("persistence", "warning", "REDIS_ALLOW_NO_AOF")
	report.has("cache", "broken", "would not evict")

	report = doctorOnStore(t, unlimited.URL(), duepost.Env{"REDIS_MIN_REPLICAS": "1", "CACHE_REDIS_URL": "redis://" + testkit.FreeAddr(t)})
	report.has("store", "broken", "0 replicas online")
	report.has("persistence", "warning", "everysec")
	report.has("memory", "warning", "no limit")
	report.has("cache", "broken", "cannot reach")

	doctorOnStore(t, unlimited.StartReplica().URL(), nil).has("store", "broken", "is a replica")
}

func TestDoctorSeesAFullStoreAndPastEvictions(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t, "--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru", "--appendonly", "no")
	for range 100 {
		require.NoError(t, store.Client().Set(t.Context(), signing.NewKey(), make([]byte, 100<<10), 0).Err())
	}
	require.NoError(t, store.Client().ConfigSet(t.Context(), "maxmemory-policy", "noeviction").Err())

	report := doctorOnStore(t, store.URL(), nil)

	report.has("memory", "broken", "of 8.0 MiB")
	report.has("eviction", "warning", "evicted [1-9]")
}

func TestDoctorSeesAStoreThatCannotWrite(t *testing.T) {
	t.Parallel()
	// A limit on the size of files fails a write as a full disk does.
	const limited = `trap '' XFSZ; ulimit -f 64
exec "$(command -v valkey-server || command -v redis-server)" --port 0 --unixsocket store.sock --appendonly yes --appendfsync everysec`
	dir, err := os.MkdirTemp("", "store") // short enough for a socket
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	t.Cleanup(duepost.Start(t, dir, nil, "sh", "-c", limited).Kill)
	socket := filepath.Join(dir, "store.sock")
	store := redis.NewClient(&redis.Options{Network: "unix", Addr: socket})
	defer store.Close()

	waitFor(t, "the store to refuse writes", func() bool {
		return redis.HasErrorPrefix(store.Set(t.Context(), "ballast", make([]byte, 100<<10), 0).Err(), "MISCONF")
	})

	doctorOnStore(t, "unix://"+socket, nil).has("persistence", "broken", "last write")
}

func TestDoctorSeesAFailedRewrite(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t)
	require.NoError(t, os.RemoveAll(filepath.Join(store.Dir(), "appendonlydir")))
	require.NoError(t, os.WriteFile(filepath.Join(store.Dir(), "appendonlydir"), nil, 0o600))
	require.Error(t, store.Client().BgRewriteAOF(t.Context()).Err())

	doctorOnStore(t, store.URL(), nil).has("persistence", "warning", "last rewrite")
}

func TestDoctorExaminesEveryPrimaryOfACluster(t *testing.T) {
	t.Parallel()
	cluster := testkit.StartCluster(t)
	sound, evicting := cluster.Primaries[0], cluster.Primaries[1]
	require.NoError(t, evicting.Client().ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())

	report := doctorOnStore(t, cluster.URL(), nil)

	report.has("eviction", "ok", "^"+sound.Addr())
	report.has("eviction", "broken", "^"+evicting.Addr())
}

func TestDoctorSeesAnOldStoreWithAWrongClock(t *testing.T) {
	t.Parallel()
	address := storeThatReports(t, strings.NewReplacer(
		"server_time_usec:1", "server_time_usec:3",
		"redis_version:", "redis_version:6.2.0\nwas:", "valkey_version:", "was_valkey:",
	))

	report := doctorOnStore(t, address, nil)

	report.has("store", "broken", "Redis 6.2.0 is too old")
	report.has("store clock", "broken", "ahead of")
}

// storeThatReports returns the URL of a stand-in that answers INFO with a real
// store's answer, edited, and knows no other command.
func storeThatReports(t *testing.T, edit *strings.Replacer) string {
	t.Helper()
	genuine, err := testkit.StartRedis(t).Client().Info(t.Context()).Result()
	require.NoError(t, err)
	info := edit.Replace(genuine)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })

	answer := func(connection net.Conn) {
		defer connection.Close()
		for lines := bufio.NewScanner(connection); lines.Scan(); {
			switch {
			case lines.Text() == "*1": // INFO is the only command sent with no argument
				fmt.Fprintf(connection, "$%d\r\n%s\r\n", len(info), info)
			case strings.HasPrefix(lines.Text(), "*"):
				fmt.Fprint(connection, "-ERR unknown command\r\n")
			}
		}
	}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go answer(connection)
		}
	}()
	return "redis://" + listener.Addr().String()
}

func TestDoctorKeepsTheStoresPasswordToItself(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t)
	require.NoError(t, store.Client().ConfigSet(t.Context(), "requirepass", "right").Err())

	report := doctorOnStore(t, "redis://:mistyped@"+store.Addr(), nil)

	report.has("store", "broken", "WRONGPASS")
	assert.NotContains(t, report.output, "mistyped")
}

func TestDoctorNamesBadSettingsAndCreatesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runDoctor(t, duepost.Options{Dir: dir}).has("settings", "broken", "neither HTTP_TOKENS nor QSTASH_TOKEN")

	report := runDoctor(t, duepost.Options{Dir: dir, App: "shop", Env: duepost.Env{"LOG_FORMAT": "scroll", "SHUTDOWN_GRACE": "soon"}})
	report.has("settings", "broken", "^LOG_FORMAT")
	report.has("settings", "broken", "^SHUTDOWN_GRACE")

	stopped := duepost.Options{Dir: dir, App: "shop", Env: duepost.Env{"LISTEN_ADDR": testkit.FreeAddr(t)}}
	runDoctor(t, stopped).has("store", "broken", "no store has run there")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)

	file := filepath.Join(dir, ".env")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.NoError(t, os.Chmod(file, 0o644))
	runDoctor(t, stopped).has("settings", "warning", "can read .env")

	assert.Contains(t, complaintOf(t, duepost.Run(t, stopped, "doctor", "--to", "a-group")), "--to")
}

type doctorReport struct {
	Healthy  bool
	Findings []struct{ Check, Status, Detail, Fix string }

	t      *testing.T
	output string
}

// runDoctor also checks what holds for every report: each fault has a fix, and
// the exit code says whether anything is broken.
func runDoctor(t *testing.T, options duepost.Options, args ...string) doctorReport {
	t.Helper()
	doctor := duepost.Run(t, options, append([]string{"doctor", "--json", "--timeout", "50s"}, args...)...)
	code := doctor.Wait()
	report := doctorReport{t: t, output: doctor.Stdout()}
	require.NoError(t, json.Unmarshal([]byte(report.output), &report))

	wantCode := 0
	for _, finding := range report.Findings {
		if finding.Status == "broken" {
			wantCode = 1
		}
		if finding.Status == "broken" || finding.Status == "warning" {
			assert.NotEmpty(t, finding.Fix, finding.Detail)
		}
	}
	assert.Equal(t, wantCode, code, "exit code")
	assert.Equal(t, wantCode == 0, report.Healthy)
	return report
}

// doctorOnStore examines a store that no server is using.
func doctorOnStore(t *testing.T, url string, env duepost.Env) doctorReport {
	t.Helper()
	return runDoctor(t, duepost.Options{App: "shop", Env: env.With(duepost.Env{"REDIS_URL": url, "LISTEN_ADDR": testkit.FreeAddr(t)})})
}

func (r doctorReport) has(check, status, detail string) {
	r.t.Helper()
	for _, finding := range r.Findings {
		if finding.Check == check && finding.Status == status && regexp.MustCompile(detail).MatchString(finding.Detail) {
			return
		}
	}
	r.t.Errorf("%s is not %s with %q in %s", check, status, detail, r.output)
}

func (r doctorReport) allAre(status string, checks ...string) {
	r.t.Helper()
	for _, check := range checks {
		r.has(check, status, "")
	}
}

func assertDoctorLeftNothing(t *testing.T, server *duepost.Server) {
	t.Helper()
	assert.Empty(t, deadLetters(t, server))
	assert.Empty(t, call[[]any](t, server, http.MethodGet, "/v1/queues", ""))
	assert.Zero(t, call[struct{ Cancelled int }](t, server, http.MethodDelete, "/v2/messages?label=duepost-doctor", "").Cancelled)
}
