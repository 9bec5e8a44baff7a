// Package listen is a receiver that acts on nothing, and reports each request
// with whether its signature verifies.
package listen

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/duepost/duepost/signing"
)

const (
	maxBodyBytes    = signing.DefaultMaxBodyBytes
	maxHeaderBytes  = 512 << 10
	maxOpenRequests = 16 // each of which may hold a whole body
	requestTimeout  = 30 * time.Second
)

// Request is one request as it arrived, and what its signature showed.
type Request struct {
	Time   time.Time
	Method string
	// URL is the one that the signature had to be for.
	URL      string
	Header   http.Header
	Body     []byte
	Verdict  Verdict
	Answered int
}

// Receiver says how requests are judged and answered.
type Receiver struct {
	Keys signing.Keys
	// PublicURL is the address that publishers use, without a closing slash. If
	// it is empty, a request is taken to be for http:// and its Host header.
	PublicURL string
	// Status is the answer to every request that can be read, verified or not.
	Status int
	// Report is called before each answer, on the request's own goroutine. If it
	// fails the answer is 500, so that no message is taken without being seen.
	Report func(Request) error
}

// Serve answers on listener until ctx ends, and closes it.
func (rc Receiver) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: http.HandlerFunc(rc.answer), ReadTimeout: requestTimeout, MaxHeaderBytes: maxHeaderBytes}
	server.SetKeepAlivesEnabled(false) // an idle connection would hold one of the few places
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.Serve(netutil.LimitListener(listener, maxOpenRequests)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (rc Receiver) answer(w http.ResponseWriter, r *http.Request) {
	seen := Request{
		Time: time.Now(), Method: r.Method, Header: r.Header, Answered: rc.Status,
		URL: cmp.Or(rc.PublicURL, "http://"+r.Host) + r.URL.RequestURI(),
	}
	var err error
	if seen.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		seen.Verdict, seen.Answered = judgeUnread(err)
	} else {
		seen.Verdict = judge(rc.Keys, seen)
	}
	if rc.Report(seen) != nil {
		seen.Answered = http.StatusInternalServerError
	}
	w.WriteHeader(seen.Answered)
}
