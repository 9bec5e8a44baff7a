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
		"body":   {"HTTP/1.1 500 Oops\r\n\r\n" + chunk, chunk[:keptBytes]}, // in one write, as a node will not wait long for a body,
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

			for _, letter := range api.AwaitDeadLetters(requests) {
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
			var published time.Time
			var hungUp <-chan time.Time
			var failure string
			// On a stalled machine the timeout can come before the response has begun.
			rig.Await(t, "an attempt to get as far as the drip", func() bool {
				var endpoint *rig.Receiver
				endpoint, hungUp = drippingEndpoint(t, response.start)
				published = time.Now()
				api.publish(endpoint.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Timeout": response.timeout}, "job")
				failure = api.AwaitDeadLetters(1)[0]["error"].(string)
				api.Delete("/v2/dlq").OK()
				return len(endpoint.All()) > 0 && (strings.Contains(failure, response.failure) || !strings.Contains(failure, "timed out"))
			})

			assert.Contains(t, failure, response.failure)
			rig.Await(t, "the node to hang up", func() bool { return len(hungUp) == 1 })
			assert.GreaterOrEqual(t, (<-hungUp).Sub(published), timeout)
			assert.Zero(t, api.inFlight())
		})
	}
}

// drippingEndpoint answers with start and then a byte at a time, and tells when its caller hung up.
func drippingEndpoint(t *testing.T, start string) (*rig.Receiver, <-chan time.Time) {
	hungUp := make(chan time.Time, 1)
	return rig.NewReceiver(t, rawResponse(t, start, func(conn io.Writer) {
		for t.Context().Err() == nil {
			time.Sleep(50 * time.Millisecond)
			if _, err := io.WriteString(conn, "x"); err != nil {
				hungUp <- time.Now()
				return
			}
		}
	})), hungUp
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
