package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/signing"
)

// client keeps no connections, since the servers it talks to get killed.
var client = &http.Client{Timeout: duepost.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// allowLoopback lets `duepost serve` deliver to a test's destination.
var allowLoopback = duepost.Env{"ALLOW_DESTINATIONS": "127.0.0.1/32"}

// send makes a request, and returns the response's status and body.
func send(t *testing.T, method, url, body string, header http.Header) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	if header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(reply)
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// call makes an API request that must succeed, and decodes the reply. Options
// are header names and values in turn.
func call[Reply any](t *testing.T, server *duepost.Server, method, path, body string, options ...string) Reply {
	t.Helper()
	header := bearer(server.Token)
	for i := 0; i < len(options); i += 2 {
		header.Set(options[i], options[i+1])
	}
	status, text := send(t, method, server.URL+path, body, header)
	require.Less(t, status, http.StatusMultipleChoices, text)
	var reply Reply
	require.NoError(t, json.Unmarshal([]byte(text), &reply))
	return reply
}

// publish returns the new message's id.
func publish(t *testing.T, server *duepost.Server, url, body string, options ...string) string {
	t.Helper()
	return call[struct{ MessageID string }](t, server, http.MethodPost, "/v2/publish/"+url, body, options...).MessageID
}

type deadLetter struct {
	MessageID      string
	ResponseStatus int
}

func deadLetters(t *testing.T, server *duepost.Server) []deadLetter {
	t.Helper()
	return call[struct{ Messages []deadLetter }](t, server, http.MethodGet, "/v2/dlq", "").Messages
}

// waitFor polls on the test's own goroutine, so that condition may use require.
func waitFor(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(duepost.Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// destination holds each request open until the test answers it.
type destination struct {
	URL string

	t        *testing.T
	keys     signing.Keys
	attempts chan attempt
}

type attempt struct {
	MessageID string
	Retried   string
	Body      string

	signature string
	url       string
	status    chan int
}

func startDestination(t *testing.T, server *duepost.Server) *destination {
	t.Helper()
	d := &destination{
		t:        t,
		keys:     signing.Keys{Current: server.CurrentKey, Next: server.NextKey},
		attempts: make(chan attempt, 100),
	}
	listener := httptest.NewServer(d)
	t.Cleanup(listener.Close)
	d.URL = listener.URL + "/jobs"
	return d
}

func (d *destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a body cut short fails the signature check
	open := attempt{
		MessageID: r.Header.Get("Upstash-Message-Id"),
		Retried:   r.Header.Get("Upstash-Retried"),
		Body:      string(body),
		signature: r.Header.Get("Upstash-Signature"),
		url:       "http://" + r.Host + r.RequestURI,
		status:    make(chan int, 1),
	}
	d.attempts <- open
	select {
	case status := <-open.status:
		w.WriteHeader(status)
	case <-r.Context().Done():
	case <-d.t.Context().Done():
	}
}

// next waits for a request, and checks its signature.
func (d *destination) next() attempt {
	d.t.Helper()
	waitFor(d.t, "a delivery", func() bool { return len(d.attempts) > 0 })
	open := <-d.attempts
	require.NoError(d.t, signing.Verify(d.keys, open.signature, open.url, []byte(open.Body), time.Now()))
	return open
}

func (a attempt) answer(status int) { a.status <- status }

// requireDelivers publishes a message and requires that it arrives as it was, signed.
func requireDelivers(t *testing.T, server *duepost.Server) {
	t.Helper()
	const notText = "\xff\x00"
	destination := startDestination(t, server)
	id := publish(t, server, destination.URL, notText)
	attempt := destination.next()
	attempt.answer(http.StatusOK)
	require.Equal(t, id, attempt.MessageID)
	require.Equal(t, notText, attempt.Body)
}
