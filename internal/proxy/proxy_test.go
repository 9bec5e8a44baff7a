package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/testkit/proxytest"
)

// These addresses are only ever written to a test's proxy, which leads to loopback.
const (
	public      = "93.184.216.34"
	otherPublic = "2606:2800:220:1::1"
)

var errDirect = errors.New("dialled directly")

// network is a receiver behind a proxy, with a resolver in memory and a dialer that reaches only the proxy.
type network struct {
	server *proxytest.Proxy
	route  Route
	roots  *x509.CertPool
	direct []string
}

func newNetwork(t *testing.T, scheme string, secure bool, options Options, allow string, answers ...string) *network {
	t.Helper()
	n := &network{roots: x509.NewCertPool()}
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Proto+" "+r.Host+r.RequestURI+r.Header.Get("Proxy-Authorization"))
	}))
	if receiver.EnableHTTP2 = secure; secure {
		receiver.StartTLS()
		n.roots.AddCert(receiver.Certificate()) // valid for example.com
	} else {
		receiver.Start()
	}
	t.Cleanup(receiver.Close)
	n.server = proxytest.Start(t, scheme, receiver.Listener.Addr())

	options.HTTP, options.HTTPS = n.server.URL, n.server.URL
	p := New(options)
	p.roots = n.server.Roots
	p.lookUp = func(_ context.Context, _, host string) (addresses []netip.Addr, _ error) {
		if len(answers) == 0 {
			return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
		}
		for _, answer := range answers {
			addresses = append(addresses, netip.MustParseAddr(answer))
		}
		return addresses, nil
	}
	p.dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr != n.server.URL.Host {
			n.direct = append(n.direct, addr)
			return nil, errDirect
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	var allowed guard.AllowList
	require.NoError(t, allowed.UnmarshalText([]byte(allow)))
	n.route = Route{Proxy: p, Guard: guard.New(allowed)}
	return n
}

func (n *network) get(target string) (string, error) {
	transport := n.route.Transport()
	defer transport.CloseIdleConnections()
	transport.TLSClientConfig = &tls.Config{RootCAs: n.roots}
	resp, err := (&http.Client{Transport: transport}).Get(target)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func forEachScheme(t *testing.T, test func(t *testing.T, scheme string)) {
	t.Parallel()
	for _, scheme := range []string{"http", "https", "socks5"} {
		t.Run(scheme, func(t *testing.T) { t.Parallel(); test(t, scheme) })
	}
}

func TestTheProxyGetsTheJudgedAddressAndTheReceiverItsName(t *testing.T) {
	forEachScheme(t, func(t *testing.T, scheme string) {
		for target, want := range map[string][2]string{
			"https://example.com/a?b": {"HTTP/2.0 example.com/a?b", "CONNECT " + public + ":443"},
			"http://example.com/a?b":  {"HTTP/1.1 example.com/a?b", "CONNECT " + public + ":80"},
		} {
			n := newNetwork(t, scheme, strings.HasPrefix(target, "https"), Options{}, "", "10.0.0.1", "::ffff:"+public)
			body, err := n.get(target)
			require.NoError(t, err)
			assert.Equal(t, want[0], body)
			assert.Equal(t, want[1:], n.server.Asked())
		}
	})
}

func TestANamesAddressesAreTriedInTurn(t *testing.T) {
	forEachScheme(t, func(t *testing.T, scheme string) {
		n := newNetwork(t, scheme, true, Options{}, "", otherPublic, public)
		first, second := "CONNECT ["+otherPublic+"]:443", "CONNECT "+public+":443"
		n.server.Refuse(first, http.StatusForbidden)
		_, err := n.get("https://example.com")
		require.NoError(t, err)
		assert.Equal(t, []string{first, second}, n.server.Asked())

		n.server.Refuse(second, http.StatusBadGateway)
		_, err = n.get("https://example.com")
		require.ErrorContains(t, err, "the proxy "+n.server.URL.Host)
		assert.ErrorContains(t, err, otherPublic)
		assert.NotContains(t, err.Error(), proxytest.Secret)
	})
}

func TestAWrongPasswordIsAFailureThatDoesNotQuoteIt(t *testing.T) {
	forEachScheme(t, func(t *testing.T, scheme string) {
		for _, resolves := range []bool{false, true} {
			n := newNetwork(t, scheme, false, Options{Resolves: resolves}, "", public)
			wrong := *n.server.URL
			wrong.User = url.UserPassword("duepost", proxytest.Secret)
			n.route.Proxy.choose = New(Options{HTTP: &wrong}).choose

			_, err := n.get("http://example.com")

			require.ErrorContains(t, err, "password")
			assert.ErrorAs(t, err, new(*Error))
			assert.NotContains(t, err.Error(), proxytest.Secret)
		}
	})
}

func TestWhatTheProxyIsAskedFor(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		options               Options
		allow, answer, target string
		unjudged, tunnelsOnly bool
		asked, direct         string
		err                   error
	}{
		"a private answer":                 {answer: "10.0.0.1", err: guard.ErrRefused},
		"a loopback answer":                {answer: "127.0.0.1", err: guard.ErrRefused},
		"no answer":                        {err: ErrLookup},
		"an allowed address":               {allow: "10.0.0.0/8", answer: "10.0.0.1", asked: "CONNECT 10.0.0.1:80"},
		"an allowed name":                  {allow: "app.test", answer: "10.0.0.1", asked: "CONNECT 10.0.0.1:80"},
		"an allowed name for loopback":     {allow: "app.test", answer: "127.0.0.1", direct: "127.0.0.1:80", err: errDirect},
		"an answer in NO_PROXY":            {options: Options{Except: "a.test 10.0.0.0/8"}, allow: "10.0.0.1", answer: "10.0.0.1", direct: "10.0.0.1:80", err: errDirect},
		"NO_PROXY allows nothing":          {options: Options{Except: "10.0.0.0/8"}, answer: "10.0.0.1", err: guard.ErrRefused},
		"loopback, which is judged":        {target: "http://127.0.0.1:1/", err: guard.ErrRefused},
		"a name that the proxy resolves":   {options: Options{Resolves: true}, asked: "GET http://app.test/"},
		"the same with only tunnels":       {options: Options{Resolves: true}, tunnelsOnly: true, asked: "CONNECT app.test:80"},
		"a private address all the same":   {options: Options{Resolves: true}, target: "http://10.0.0.1/", err: guard.ErrRefused},
		"an address in disguise":           {options: Options{Resolves: true}, target: "http://0xa.1/", err: guard.ErrRefused},
		"an address that the operator set": {unjudged: true, target: "http://10.0.0.1/", asked: "GET http://10.0.0.1/"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNetwork(t, "https", false, tc.options, tc.allow, strings.Fields(tc.answer)...)
			if n.route.TunnelsOnly = tc.tunnelsOnly; tc.unjudged {
				n.route.Guard = nil
			}
			if tc.target == "" {
				tc.target = "http://app.test/"
			}

			body, err := n.get(tc.target)

			require.ErrorIs(t, err, tc.err)
			assert.NotContains(t, body, "Basic")
			assert.Equal(t, tc.asked, strings.Join(n.server.Asked(), ","))
			assert.Equal(t, tc.direct, strings.Join(n.direct, ","))
		})
	}
}

func TestWhichProxyServesAURL(t *testing.T) {
	t.Parallel()
	p := New(Options{HTTPS: &url.URL{Scheme: "http", Host: "proxy.test:3128"}, Except: "Inner.test, .corp.test,port.test:8443,10.0.0.0/8"})
	for target, proxied := range map[string]bool{
		"https://a.test": true, "https://winner.test": true, "https://port.test": true, "http://a.test": false,
		"https://inner.test": false, "https://A.INNER.test.": false, "https://a.corp.test": false, "https://port.test:8443": false,
		"https://10.1.2.3": false, "https://LOCALHOST": false, "https://a.localhost": false, "https://127.0.0.2": false, "https://[::1]:1": false,
	} {
		u, err := url.Parse(target)
		require.NoError(t, err)
		assert.Equal(t, proxied, p.For(u) != nil, target)
	}
}

func TestASilentProxyIsGivenUpInTime(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https", "socks5"} {
		synctest.Test(t, func(t *testing.T) {
			p := New(Options{HTTPS: &url.URL{Scheme: scheme, Host: "proxy.test:1"}})
			p.dial = func(context.Context, string, string) (net.Conn, error) {
				near, _ := net.Pipe()
				return near, nil
			}
			start := time.Now()
			_, err := Route{Proxy: p}.DialContext(t.Context(), "tcp", "app.test:443")
			assert.ErrorContains(t, err, "the proxy proxy.test:1")
			assert.Equal(t, dialTimeout, time.Since(start))
		})
	}
}

func TestAProxyWithAnUnknownCertificateGetsNoPassword(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, "https", false, Options{Resolves: true}, "")
	n.route.Proxy.roots, n.roots = x509.NewCertPool(), n.server.Roots // a receiver's CA does not vouch for it

	_, err := n.get("http://app.test")

	assert.ErrorContains(t, err, "failed the TLS handshake")
	assert.Empty(t, n.server.Asked())
}
