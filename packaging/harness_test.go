//go:build packaging

package packaging_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/joho/godotenv"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

const testSettings = "LISTEN_ADDR=127.0.0.1:0\nALLOW_DESTINATIONS=127.0.0.1\n"

var listeningLine = regexp.MustCompile(`msg=listening address=(\S+)\n`)

func TestMain(m *testing.M) {
	if os.Getenv("DUEPOST_TEST_DISPOSABLE") == "" {
		fmt.Fprintln(os.Stderr, "These tests install and remove system packages. Run `make test-packages`, which undoes that.")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// shell runs a script that must succeed, with args as $1 and so on, and returns what it printed.
func shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	output, err := exec.Command("sh", append([]string{"-euc", script, "sh"}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

// addTestSettings edits a settings file as its owner would.
func addTestSettings(t *testing.T, path string) {
	t.Helper()
	shell(t, `printf %s "$1" >>"$2"`, testSettings, path)
}

// server is an installed duepost that is serving.
type server struct {
	*duepost.Process
	t          *testing.T
	url, token string
	keys       signing.Keys
}

// awaitServer waits until process listens, and takes its secrets from its settings file.
func awaitServer(t *testing.T, process *duepost.Process, settingsFile string) *server {
	t.Helper()
	rig.Await(t, "duepost to listen", func() bool { return listeningLine.MatchString(process.Log()) })
	settings, err := godotenv.Read(settingsFile)
	require.NoError(t, err)
	token, keys := firstEntry(settings["HTTP_TOKENS"]), firstEntry(settings["SIGNING_KEYS"])
	return &server{
		Process: process,
		t:       t,
		url:     "http://" + listeningLine.FindStringSubmatch(process.Log())[1],
		token:   token[1],
		keys:    signing.Keys{Current: keys[1], Next: keys[2]},
	}
}

func firstEntry(list string) []string {
	entry, _, _ := strings.Cut(list, ",")
	return strings.Split(entry, ":")
}

// call makes a request that must succeed, and returns the answer's body.
func (s *server) call(method, path string, header rig.Header, body string) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, 2, response.StatusCode/100, "%s %s: %s", method, path, answer)
	return answer
}

// requireMainJob requires that a delayed message arrives as it was, signed and not early.
func (s *server) requireMainJob() {
	s.t.Helper()
	receiver := rig.NewReceiver(s.t)
	destination, due := receiver.URL+"/jobs", time.Now().Add(time.Second).Truncate(time.Millisecond)
	s.call(http.MethodPost, "/v2/publish/"+destination, rig.Header{"Upstash-Delay": "1s"}, "Hello from the past")

	arrived := receiver.Next()
	assert.Equal(s.t, "Hello from the past", string(arrived.Body))
	assert.False(s.t, arrived.At.Before(due), "it was early")
	require.NoError(s.t, signing.Verify(s.keys, arrived.Header.Get("Upstash-Signature"), destination, arrived.Body, arrived.At))
}
