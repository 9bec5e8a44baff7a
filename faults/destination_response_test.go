package faults_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestEndlessResponseIsCutOff(t *testing.T) {
	t.Parallel()
	const requests, keptBytes = 20, 16 << 10
	// Far more than a node may read, yet an end to the test if it does read on.
	const endless = 64 << 20
	chunk := strings.Repeat("x", 32<<10)

	for name, response := range map[string]struct{ start, kept string }{
		"body":   {"HTTP/1.1 500 Oops\r\n\r\n", chunk[:keptBytes]},
		"header": {"HTTP/1.1 200 OK\r\nEndless: ", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api := operate(t, serveOn(t, testkit.RedisURL(t)))
			sent := make(chan int, requests)
			endpoint := rig.NewReceiver(t, rawResponse(t, response.start, func(conn io.Writer) {
				total := 0
				for ; total < endless; total += len(chunk) {
					if _, err := io.WriteString(conn, chunk); err != nil {
						break
					}
				}
				sent <- total
			}))

			api.publishMany(endpoint.URL, requests, rig.Header{"Upstash-Retries": "0"})

			for _, letter := range api.awaitDeadLetters(requests) {
				kept, _ := letter["responseBody"].(string) // absent if empty
				assert.Equal(t, response.kept, kept)
			}
			rig.Await(t, "the node to hang up", func() bool { return len(sent) == requests })
			for range requests {
				assert.Less(t, <-sent, endless, "the node read it all")
			}
		})
	}
}

func TestDrippingResponseEndsAtTheTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second

	for name, response := range map[string]struct{ start, timeout, failure string }{
		"header":                    {"HTTP/1.1 200 OK\r\nSlow: ", timeout.String(), "no response within 2s"},
		"body":                      {"HTTP/1.1 500 Oops\r\n\r\n", timeout.String(), "500"},
		"body, with a long timeout": {"HTTP/1.1 500 Oops\r\n\r\n", "2h", "500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api := operate(t, serveOn(t, testkit.RedisURL(t)))
			hungUp := make(chan time.Time, 1)
			endpoint := rig.NewReceiver(t, rawResponse(t, response.start, func(conn io.Writer) {
				for t.Context().Err() == nil {
					time.Sleep(50 * time.Millisecond)
					if _, err := io.WriteString(conn, "x"); err != nil {
						hungUp <- time.Now()
						return
					}
				}
			}))

			published := time.Now()
			api.publish(endpoint.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Timeout": response.timeout}, "job")

			assert.Contains(t, api.awaitDeadLetters(1)[0]["error"], response.failure)
			rig.Await(t, "the node to hang up", func() bool { return len(hungUp) == 1 })
			assert.GreaterOrEqual(t, (<-hungUp).Sub(published), timeout)
			assert.Zero(t, api.inFlight())
		})
	}
}

// rawResponse writes start straight to the connection, and leaves the rest to goOn.
func rawResponse(t *testing.T, start string, goOn func(conn io.Writer)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, start) // goOn meets the same error
		goOn(conn)
	}
}
