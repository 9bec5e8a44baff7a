package rig

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Delivery is a request that reached a Receiver.
type Delivery struct {
	Method string
	Target string // the path and query, as they were on the wire
	Header http.Header
	Body   []byte
	At     time.Time
}

// Receiver is a destination that remembers its requests.
type Receiver struct {
	URL string

	t          testing.TB
	mu         sync.Mutex
	deliveries []Delivery
	taken      int
}

// NewReceiver starts a receiver that gives its answers in turn, repeating the
// last. With none it answers 200.
func NewReceiver(t testing.TB, answers ...http.HandlerFunc) *Receiver {
	r := &Receiver{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		at := time.Now()
		body, _ := io.ReadAll(request.Body) // a short body fails the test's own comparison

		r.mu.Lock()
		turn := len(r.deliveries)
		r.deliveries = append(r.deliveries, Delivery{request.Method, request.RequestURI, request.Header, body, at})
		r.mu.Unlock()

		if len(answers) > 0 {
			answers[min(turn, len(answers)-1)](w, request)
		}
	}))
	t.Cleanup(func() {
		_ = server.Config.Close() // ends the requests that are being held
		server.Close()
	})
	r.URL = server.URL
	return r
}

// Next waits for the first delivery that it has not yet returned.
func (r *Receiver) Next() Delivery {
	r.t.Helper()
	r.taken++
	return r.Await(r.taken)[r.taken-1]
}

// Await waits for at least count deliveries, and returns all so far.
func (r *Receiver) Await(count int) []Delivery {
	r.t.Helper()
	Await(r.t, "deliveries", func() bool { return len(r.All()) >= count })
	return r.All()
}

// All returns the deliveries so far.
func (r *Receiver) All() []Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.deliveries)
}

// Bodies returns the bodies of deliveries as text.
func Bodies(deliveries []Delivery) []string {
	bodies := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		bodies[i] = string(delivery.Body)
	}
	return bodies
}

// Answer is a fixed response.
func Answer(status int, header Header, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range header {
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Status is a response with only a status.
func Status(status int) http.HandlerFunc {
	return Answer(status, nil, "")
}

// Hold answers 200 once release yields or is closed. A nil release holds the
// request until its sender gives up.
func Hold(release <-chan struct{}) http.HandlerFunc {
	return func(_ http.ResponseWriter, request *http.Request) {
		select {
		case <-release:
		case <-request.Context().Done():
		}
	}
}
