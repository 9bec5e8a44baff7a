package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestErrorsAreJSONAndNothingRedirects(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	r.Get("/nowhere").Refused(404, "no such route")
	r.Get("/v2/publish/https://a.test").Refused(405, "POST")
	assert.Empty(t, r.Get("/v2/schedules/").List())
}

func TestHealthFollowsTheStore(t *testing.T) {
	t.Parallel()
	redis := testkit.StartRedis(t)
	anyone := rig.New(t, rig.Settings{"REDIS_URL": redis.URL()}).As("")
	passing := func() bool { return anyone.Get("/healthz").Status == 200 }
	rig.Await(t, "a passing check", passing) // a slow store fails one too

	redis.Kill()
	rig.Await(t, "a failing check", func() bool { return anyone.Get("/healthz").Status == 503 })

	redis.Start()
	rig.Await(t, "a passing check again", passing)
}

func TestTheCallersAddressIsBelievedOnlyFromATrustedProxy(t *testing.T) {
	t.Parallel()
	for proxies, want := range map[string]string{"": "127.0.0.1", "127.0.0.1": "203.0.113.7"} {
		r, receiver := rig.New(t, rig.Settings{"TRUSTED_PROXIES": proxies}), rig.NewReceiver(t)

		r.Publish(receiver.URL, rig.Header{"X-Forwarded-For": "203.0.113.7"}, "")

		assert.Equal(t, want, receiver.Next().Header.Get("Upstash-Caller-Ip"))
	}
}

func TestABrokenRequestIsRefusedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t, rig.Settings{"MAX_REQUEST_BYTES": "2KiB"}), rig.NewReceiver(t)
	oversize := strings.Repeat("x", 2049)

	// Sent together, as the stalled ones each take the server's whole patience.
	var checks []func()
	for rest, want := range map[string]int{
		"Content-Length: 2049\r\n\r\n":                                           413,
		"Transfer-Encoding: chunked\r\n\r\n801\r\n" + oversize + "\r\n0\r\n\r\n": 413,
		"Content-Length: 10\r\n\r\nstall":                                        408,
		"Upstash-Forward-A: stalls in the head":                                  0,
		"Upstash-Forward-A: line\nbreak\r\n\r\n":                                 400,
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
		fmt.Fprintf(conn, "POST /v2/publish/%s HTTP/1.1\r\nHost: duepost\r\nAuthorization: Bearer %s\r\n%s", receiver.URL, r.Token, rest)

		checks = append(checks, func() {
			answer, err := io.ReadAll(conn)
			require.NoError(t, err, "the connection was left open")
			if want != 0 {
				response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(string(answer))), nil)
				require.NoError(t, err)
				defer response.Body.Close()
				assert.Equal(t, want, response.StatusCode, rest)
			}
		})
	}
	for _, check := range checks {
		check()
	}

	r.Publish(receiver.URL, nil, oversize[1:])
	assert.Equal(t, []string{oversize[1:]}, rig.Bodies(receiver.Await(1)))
}
