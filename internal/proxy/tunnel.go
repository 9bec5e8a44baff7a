package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	socks "golang.org/x/net/proxy"
)

const maxAnswerBytes = 64 << 10

// Error is a failure of a proxy, or its refusal. It quotes nothing that the proxy
// sent, and wraps nothing, so that its cause is not taken for the destination's.
type Error struct {
	text   string
	status int // of an HTTP proxy's refusal
	// ofTarget means that the proxy may do better with another address.
	ofTarget bool
}

func (e *Error) Error() string { return e.text }

func failure(server *url.URL, format string, args ...any) *Error {
	return &Error{text: "the proxy " + server.Host + " " + fmt.Sprintf(format, args...)}
}

// refusal describes the status with which a proxy turned down a request for target.
func refusal(server *url.URL, target string, status int) *Error {
	if status == http.StatusProxyAuthRequired {
		return failure(server, "answered 407: check the user name and password in its URL")
	}
	err := failure(server, "answered %s when asked for %s", strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))), target)
	err.status, err.ofTarget = status, true
	return err
}

// connect reaches the proxy itself, whose address is the operator's and is not judged.
func (p *Proxy) connect(ctx context.Context, server *url.URL) (net.Conn, error) {
	conn, err := p.dial(ctx, "tcp", server.Host)
	if err != nil {
		return nil, failure(server, "cannot be reached: %v", err)
	}
	if server.Scheme != "https" {
		return conn, nil
	}
	secure := tls.Client(conn, &tls.Config{ServerName: server.Hostname(), RootCAs: p.roots})
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, failure(server, "failed the TLS handshake: %v", err)
	}
	return secure, nil
}

// tunnel returns a connection that the proxy has joined to target.
func (p *Proxy) tunnel(ctx context.Context, server *url.URL, target string) (net.Conn, error) {
	conn, err := p.connect(ctx, server)
	if err != nil {
		return nil, err
	}
	ask := askHTTP
	if isSOCKS(server) {
		ask = askSOCKS
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = ask(conn, server, target)
	if !stop() {
		late := failure(server, "did not connect to %s in time", target)
		late.ofTarget = true
		return nil, late
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func isSOCKS(server *url.URL) bool { return strings.HasPrefix(server.Scheme, "socks") }

func askHTTP(conn net.Conn, server *url.URL, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{"User-Agent": {"duepost"}}}
	if server.User != nil {
		password, _ := server.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(server.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return failure(server, "closed the connection")
	}
	// In TLS and in HTTP the client speaks first, so the buffer takes nothing of the tunnel's.
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxAnswerBytes)), request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return failure(server, "did not answer in HTTP: check the scheme and the port in its URL")
	}
	if answer.StatusCode/100 != 2 {
		return refusal(server, target, answer.StatusCode)
	}
	return nil
}

func askSOCKS(conn net.Conn, server *url.URL, target string) error {
	dialer, err := socks.FromURL(server, connected{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", target)
	}
	if err == nil {
		return nil
	}
	if wrapper, ok := errors.AsType[*net.OpError](err); ok {
		err = wrapper.Err
	}
	refused := failure(server, "did not connect to %s: %s", target, strings.TrimPrefix(err.Error(), "unknown error "))
	refused.ofTarget = true
	return refused
}

// connected is a dialer whose connection is already made.
type connected struct{ conn net.Conn }

func (c connected) Dial(string, string) (net.Conn, error) { return c.conn, nil }
