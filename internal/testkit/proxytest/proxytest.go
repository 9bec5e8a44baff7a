// Package proxytest runs a proxy on loopback that joins every request to one
// loopback address, whatever it is asked for.
package proxytest

import (
	"bufio"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// The proxy's credentials. The password needs escaping in a URL, and always holds Secret.
const (
	Secret   = "hunter2secret"
	user     = "duepost"
	password = Secret + "/@#"
)

// Proxy is a running proxy.
type Proxy struct {
	// URL has the right credentials.
	URL *url.URL
	// Roots trust an https proxy.
	Roots *x509.CertPool

	upstream string
	mu       sync.Mutex
	asked    []string
	refusals map[string]int
}

// Start runs an http, https or socks5 proxy that leads to upstream.
func Start(t testing.TB, scheme string, upstream net.Addr) *Proxy {
	t.Helper()
	p := &Proxy{upstream: upstream.String(), refusals: map[string]int{}, Roots: x509.NewCertPool()}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serveHTTP))
	p.URL = &url.URL{Scheme: scheme, User: url.UserPassword(user, password), Host: server.Listener.Addr().String()}
	t.Cleanup(server.Close)
	switch scheme {
	case "http":
		server.Start()
	case "https":
		server.StartTLS()
		p.Roots.AddCert(server.Certificate())
	default:
		go func() {
			for conn, err := server.Listener.Accept(); err == nil; conn, err = server.Listener.Accept() {
				go p.serveSOCKS(conn)
			}
		}()
	}
	return p
}

// Refuse answers a request, written as Asked has it, with status.
func (p *Proxy) Refuse(request string, status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals[request] = status
}

// Asked lists the method and target of each request that had the right credentials.
func (p *Proxy) Asked() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}

func (p *Proxy) note(request string) (refusal int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = append(p.asked, request)
	return p.refusals[request]
}

func (p *Proxy) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if given := r.Header.Get("Proxy-Authorization"); given != "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)) {
		http.Error(w, given, http.StatusProxyAuthRequired)
		return
	}
	if status := p.note(r.Method + " " + r.RequestURI); status != 0 {
		w.Header().Set("Proxy-Status", "test; error=http_request_denied")
		http.Error(w, password, status)
		return
	}
	if r.Method != http.MethodConnect {
		(&httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Host = p.upstream },
			Transport: &http.Transport{DisableKeepAlives: true},
		}).ServeHTTP(w, r)
	} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		p.join(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	}
}

func (p *Proxy) serveSOCKS(conn net.Conn) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	read := func(n int) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(reader, data)
		return data
	}
	counted := func() string { return string(read(int(read(1)[0]))) }

	read(1)
	counted() // the methods on offer
	_, _ = conn.Write([]byte{5, 2})
	read(1)
	if name, word := counted(), counted(); name != user || word != password {
		_, _ = conn.Write([]byte{1, 1})
		return
	}
	_, _ = conn.Write([]byte{1, 0})

	var host string
	switch read(4)[3] {
	case 1:
		host = net.IP(read(net.IPv4len)).String()
	case 4:
		host = net.IP(read(net.IPv6len)).String()
	default:
		host = counted()
	}
	if p.note("CONNECT "+net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(read(2)))))) != 0 {
		_, _ = conn.Write([]byte{5, 2, 0, 1, 0, 0, 0, 0, 0, 0})
		return
	}
	p.join(conn, string([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}))
}

func (p *Proxy) join(conn net.Conn, success string) {
	defer conn.Close()
	upstream, err := net.Dial("tcp", p.upstream)
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, success)
	go func() {
		defer upstream.Close()
		_, _ = io.Copy(upstream, conn)
	}()
	_, _ = io.Copy(conn, upstream)
}
