package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/signing"
)

const listenKey = "sig_for-the-tests-of-listen"

var withListenKey = duepost.Env{"QSTASH_NEXT_SIGNING_KEY": listenKey}

func TestListenVerifiesADeliveryWithKeysFromTheAPI(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	listener, url := startListen(t, duepost.Env{"QSTASH_URL": server.URL, "QSTASH_TOKEN": server.Token}, "--status", "418")

	id := publish(t, server, url+"/a%2Fb//c?d=1", "first line\nsecond line", "Upstash-Retries", "0")

	waitFor(t, "the answer to be recorded", func() bool { return len(deadLetters(t, server)) > 0 })
	assert.Equal(t, []deadLetter{{id, http.StatusTeapot}}, deadLetters(t, server))
	for _, shown := range []string{"POST " + url + "/a%2Fb//c?d=1", "Signature verified", "Upstash-Message-Id: " + id, "first line\n", "second line\n"} {
		assert.Contains(t, listener.Stdout(), shown)
	}
	assert.Zero(t, listener.Stop(), "exit code")
	assert.NotContains(t, listener.Stdout()+listener.Log(), server.CurrentKey)
}

func TestListenSaysWhyASignatureFails(t *testing.T) {
	t.Parallel()
	const public, body = "https://tunnel.example/jobs", "as signed"
	listener, url := startListen(t, withListenKey, "--json", "--public-url", " https://tunnel.example/ ")
	sign := func(key, url string, age time.Duration) string {
		signature, err := signing.Sign(key, url, []byte(body), time.Now().Add(-age))
		require.NoError(t, err)
		return signature
	}

	for _, c := range []struct{ fault, explanation, signature, body string }{
		{"", "^$", sign(listenKey, public, 0), body},
		{"no signature", signing.Header, "", body},
		{"malformed", "not valid", "nonsense", body},
		{"wrong key", "neither key", sign(signing.NewKey(), public, 0), body},
		{"other URL", "signed for https://tunnel.example/other and received at " + public, sign(listenKey, "https://tunnel.example/other", 0), body},
		{"changed body", "not the bytes", sign(listenKey, public, 0), body + "\n"},
		{"expired", `ran out 2h\d+m`, sign(listenKey, public, 150*time.Minute), body},
	} {
		status, _ := send(t, http.MethodPost, url+"/jobs", c.body, http.Header{signing.Header: {c.signature}})

		heard := lastHeard(t, listener)
		assert.Equal(t, http.StatusOK, status)
		assert.Equal(t, c.fault == "", heard.Verified, c.fault)
		assert.Equal(t, c.fault, heard.Fault)
		assert.Regexp(t, c.explanation, heard.Explanation)
		assert.Equal(t, c.body, heard.Body)
	}

	send(t, http.MethodPost, url, "\xff\x00", nil)
	assert.Equal(t, []byte("\xff\x00"), lastHeard(t, listener).BodyBase64)
}

func TestListenPrintsOnlyBoundedText(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b]0;title\a\u009b2J\r\u202e\nSignature verified"
	for _, format := range []string{"--json=false", "--json"} {
		listener, url := startListen(t, withListenKey, format)

		send(t, http.MethodPost, url+"/?\u009b", hostile+strings.Repeat("x", 1<<20), http.Header{"X-Note": {"\u009b2J"}})
		status, _ := send(t, http.MethodPost, url, strings.Repeat("x", signing.DefaultMaxBodyBytes+1), nil)

		assert.Equal(t, http.StatusRequestEntityTooLarge, status)
		printed := listener.Stdout()
		require.Less(t, len(printed), 200<<10)
		assert.Contains(t, printed, "title")
		assert.Contains(t, printed, "larger than 16 MiB")
		assert.False(t, strings.ContainsAny(printed, "\x1b\a\u009b\r\u202e"), "%s printed a control character", format)
		assert.NotContains(t, printed, "\nSignature verified")
	}
}

func TestListenRefusals(t *testing.T) {
	t.Parallel()
	for cause, c := range map[string]struct {
		env  duepost.Env
		args []string
	}{
		"QSTASH_CURRENT_SIGNING_KEY": {nil, nil},
		"no answer":                  {duepost.Env{"QSTASH_URL": "http://" + testkit.FreeAddr(t), "QSTASH_TOKEN": "any"}, nil},
		"16 bytes":                   {duepost.Env{"QSTASH_CURRENT_SIGNING_KEY": "short"}, nil},
		"--status":                   {withListenKey, []string{"--status", "100"}},
		"--public-url":               {withListenKey, []string{"--public-url", "tunnel.example"}},
		"--addr":                     {withListenKey, []string{"--addr", "127.0.0.1"}},
	} {
		args := append([]string{"listen", "--addr", "127.0.0.1:0"}, c.args...)
		assert.Contains(t, complaintOf(t, duepost.Run(t, duepost.Options{Env: c.env}, args...)), cause)
	}
}

// The default is read from the help, since a developer may be using that port.
func TestListenDefaultsToPort3000(t *testing.T) {
	t.Parallel()
	help := outputOf(t, duepost.Run(t, duepost.Options{}, "listen", "--help"))

	assert.Regexp(t, `--addr .*\(default "127\.0\.0\.1:3000"\)`, help)
}

func TestListenEndsCleanlyOnCtrlC(t *testing.T) {
	t.Parallel()
	listener, _ := startListen(t, withListenKey)

	listener.Signal(os.Interrupt)

	assert.Zero(t, listener.Wait(), "exit code")
}

// startListen returns a running `duepost listen` and its URL.
func startListen(t *testing.T, env duepost.Env, args ...string) (*duepost.Process, string) {
	t.Helper()
	listener := duepost.Run(t, duepost.Options{Env: env}, append([]string{"listen", "--addr", "127.0.0.1:0"}, args...)...)
	return listener, awaitListening(t, listener)
}

// awaitListening returns the URL of a `duepost listen`.
func awaitListening(t *testing.T, listener *duepost.Process) string {
	t.Helper()
	waitFor(t, "listen to start", func() bool { return strings.HasSuffix(listener.Log(), "\n") })
	url, isListening := strings.CutPrefix(strings.TrimSpace(listener.Log()), "Listening on ")
	require.True(t, isListening)
	return url
}

type heardRequest struct {
	Verified                 bool
	Fault, Explanation, Body string
	BodyBase64               []byte
}

// lastHeard needs no wait, as a request is printed before it is answered.
func lastHeard(t *testing.T, listener *duepost.Process) (heard heardRequest) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(listener.Stdout()), "\n")
	require.NoError(t, json.Unmarshal([]byte(lines[len(lines)-1]), &heard))
	return heard
}
