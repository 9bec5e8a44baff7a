package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/duepost/duepost/internal/proxy"
)

var errTimeout = errors.New("the attempt timed out")

// dialError marks an error as the dialler's.
type dialError struct{ error }

func (e *dialError) Unwrap() error { return e.error }

// wording turns errors into a Result's Failure.
type wording struct {
	dial, exchange func(error) string
}

// unanswered describes an attempt that ended without a response.
func (w wording) unanswered(err error, timeout time.Duration, connected bool) Result {
	if dial, ok := errors.AsType[*dialError](err); ok {
		return Result{Failure: w.dial(dial), Unreachable: !connected}
	}
	if refusal, ok := errors.AsType[*proxy.Error](err); ok { // of a request that it was to forward
		return Result{Failure: w.dial(refusal)}
	}
	switch {
	case !errors.Is(err, errTimeout):
		return Result{Failure: w.exchange(err)}
	case connected:
		return Result{Failure: fmt.Sprintf("timed out: no response within %s", timeout)}
	default:
		return Result{Failure: fmt.Sprintf("timed out: no connection within %s", timeout), Unreachable: true}
	}
}

func describeDial(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		failure := fmt.Sprintf("DNS lookup of %s failed: %s", dns.Name, dns.Err)
		if errors.Is(err, proxy.ErrLookup) {
			failure += "; " + proxy.ErrLookup.Error()
		}
		return failure
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("timed out: no connection within %s", dialTimeout)
	}
	return "could not connect: " + err.Error()
}

func describeExchange(err error) string {
	if known := describeKnown(err); known != "" {
		return known
	}
	// net/http quotes the bytes it could not read, which may echo the request.
	reason, _, _ := strings.Cut(err.Error(), `"`)
	return fmt.Sprintf("the request failed: %.300s", strings.TrimRight(reason, ": "))
}

// describeKnown words the common failures of an exchange, and is empty for the rest.
func describeKnown(err error) string {
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("the TLS certificate was not accepted: %.300v", invalid.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the destination did not answer in TLS: should the URL start with http://?"
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return "the attempt was interrupted before a response arrived"
	case hungUp(err):
		return "the destination closed the connection without a response"
	}
	return ""
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) ||
		errors.Is(err, errHungUp)
}
