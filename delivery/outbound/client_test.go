package outbound

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTargetArrivesByteForByte(t *testing.T) {
	t.Parallel()
	handler, arrivals := recording(answerOK)
	s := newSite(t, handler)
	for origin, proto := range map[string]string{"http://example.com": "HTTP/1.1", "https://example.com": "HTTP/2.0"} {
		for _, target := range []string{"/a%2Fb+c//d?x=1%262&x=0", "/a|b%2Fc?q=|%", "//a%2Fb", "/a/../b/?", "/"} {
			s.deliver(t, post(t, origin+target))
			got := <-arrivals
			assert.Equal(t, target, got.RequestURI)
			assert.Equal(t, proto, got.Proto)
		}
	}
}

func TestBodyArrivesUnchangedWithItsLength(t *testing.T) {
	t.Parallel()
	handler, arrivals := recording(answerOK)
	s := newSite(t, handler)
	for _, origin := range []string{"http://example.com", "https://example.com"} {
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
			for _, body := range []string{"", "\xff\x00", `{ "a" :1 }`, strings.Repeat("x", 1<<20)} {
				r := post(t, origin)
				r.Method, r.Body = method, []byte(body)
				s.deliver(t, r)
				got := <-arrivals
				assert.Equal(t, method, got.Method)
				assert.Equal(t, body, got.body)
				assert.EqualValues(t, len(body), got.ContentLength)
			}
		}
	}
}

func TestOnlyTheGivenHeadersAreSent(t *testing.T) {
	t.Parallel()
	handler, arrivals := recording(answerOK)
	s := newSite(t, handler)
	for _, rawURL := range []string{"http://example.com/", "http://example.com//a|b", "https://example.com//a|b"} {
		r := post(t, rawURL)
		r.Header = http.Header{"Host": {"virtual.test"}, "User-Agent": {"test"}, "X-Tag": {"b", "a"}}
		s.deliver(t, r)
		got := <-arrivals
		assert.Equal(t, "virtual.test", got.Host)
		assert.Equal(t, r.URL.Path, got.URL.Path)
		assert.Equal(t, http.Header{"Content-Length": {"7"}, "User-Agent": {"test"}, "X-Tag": {"b", "a"}}, got.Header)
	}
}

func TestCredentialsBecomeBasicAuthUnlessAHeaderIsGiven(t *testing.T) {
	t.Parallel()
	handler, arrivals := recording(answerOK)
	s := newSite(t, handler)
	r := post(t, "http://ann:p%40ss@example.com/")
	r.Header = http.Header{}
	s.deliver(t, r)
	name, password, _ := (<-arrivals).BasicAuth()
	assert.Equal(t, "ann p@ss", name+" "+password)
	assert.Empty(t, r.Header, "the caller's header is left alone")

	r.Header.Set("Authorization", "Bearer mine")
	s.deliver(t, r)
	assert.Equal(t, "Bearer mine", (<-arrivals).Header.Get("Authorization"))
}

func TestBurstsReuseConnections(t *testing.T) {
	t.Parallel()
	const burst = 20
	var together sync.WaitGroup
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		together.Done()
		together.Wait()
		_, _ = io.WriteString(w, "ok")
	})
	r := post(t, "http://example.com/")
	for range 5 {
		together.Add(burst)
		var sends sync.WaitGroup
		for range burst {
			sends.Go(func() { assert.Equal(t, "ok", string(s.client.Send(t.Context(), r).Body)) })
		}
		sends.Wait()
	}
	// net/http gives up a connection now and then on a busy machine.
	assert.Less(t, int(s.dials.Load()), 2*burst)
}

func TestARequestThatMayHaveArrivedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Request){
		"POST":            func(*Request) {},
		"GET":             func(r *Request) { r.Method, r.Body = http.MethodGet, nil },
		"GET with a body": func(r *Request) { r.Method = http.MethodGet },
		"idempotency key": func(r *Request) { r.Header = http.Header{"Idempotency-Key": {"1"}} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			handler, arrivals := recording(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/crash" {
					answerRaw(w, "")
				}
			})
			s := newSite(t, handler)
			s.deliver(t, post(t, "http://example.com/"))
			<-arrivals

			r := post(t, "http://example.com/crash")
			change(&r)
			assert.Equal(t, Result{Failure: "the destination closed the connection without a response"}, s.client.Send(t.Context(), r))
			assert.Len(t, arrivals, 1)
		})
	}
}

func TestAConnectionClosedWhileIdleCostsNoAttempt(t *testing.T) {
	t.Parallel()
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		for range 20 { // net/http may or may not start to write the request
			handler, arrivals := recording(answerOK)
			s := newSite(t, handler)
			r := post(t, "http://example.com/")
			r.Method = method
			s.deliver(t, r)
			<-arrivals

			// The server hangs up just after the connection is taken from the pool.
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
				GotConn: func(info httptrace.GotConnInfo) {
					if info.Reused {
						s.plain.CloseClientConnections()
						<-s.hangUps
					}
				},
			})
			require.Empty(t, s.client.Send(ctx, r).Failure)
			require.Len(t, arrivals, 1)
			assert.Equal(t, "payload", (<-arrivals).body)
			assert.EqualValues(t, 2, s.dials.Load())
		}
	}
}

func TestAServerThatHangsUpOnEveryConnectionIsTriedOnlyAFewTimes(t *testing.T) {
	t.Parallel()
	s := newSite(t, answerOK)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			_ = info.Conn.(*watchedConn).Conn.(*net.TCPConn).CloseWrite() // at which the server hangs up
			<-s.hangUps
		},
	})

	assert.Equal(t, Result{Failure: "the destination closed the connection without a response"}, s.client.Send(ctx, post(t, "http://example.com/")))
	assert.EqualValues(t, maxUnsentTries, s.dials.Load())
}

func BenchmarkSend(b *testing.B) {
	s := newSite(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	r := post(b, "http://example.com/jobs")
	r.Header, r.Body = http.Header{"Content-Type": {"application/json"}}, make([]byte, 256)
	b.ReportAllocs()
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if failure := s.client.Send(context.Background(), r).Failure; failure != "" {
				b.Error(failure)
			}
		}
	})
}
