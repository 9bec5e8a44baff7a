package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/proxy"
	"github.com/duepost/duepost/internal/testkit/proxytest"
)

// clientsVia leaves names to the proxy, so that nothing is looked up.
func clientsVia(t *testing.T, server *url.URL) (forApps, forCustomers *Client) {
	via := proxy.New(proxy.Options{HTTP: server, HTTPS: server, Resolves: true})
	forApps, forCustomers = NewClients(via, guard.New(guard.AllowList{}), guard.NewForCustomers(guard.AllowList{}))
	t.Cleanup(forApps.Close)
	t.Cleanup(forCustomers.Close)
	return forApps, forCustomers
}

func proxyTo(t *testing.T, handler http.HandlerFunc) *proxytest.Proxy {
	receiver := httptest.NewServer(handler)
	t.Cleanup(receiver.Close)
	return proxytest.Start(t, "http", receiver.Listener.Addr())
}

func TestPlainRequestsThroughAProxyArriveAsPublished(t *testing.T) {
	t.Parallel()
	handler, arrivals := recording(answerOK)
	server := proxyTo(t, handler)
	client, _ := clientsVia(t, server.URL)

	for _, tc := range []struct{ target, host string }{{"/a%2Fb?c=%20", "app.test"}, {"//a", "app.test"}, {"/", "other.test"}, {"/again", "app.test"}} {
		r := post(t, "http://me:word@app.test"+tc.target)
		r.Header = http.Header{"Host": {tc.host}}
		require.Empty(t, client.Send(t.Context(), r).Failure)
		got := <-arrivals
		assert.Equal(t, []string{tc.host, tc.target, "payload"}, []string{got.Host, got.RequestURI, got.body})
		assert.NotEmpty(t, got.Header.Get("Authorization"))
		assert.Empty(t, got.Header.Get("Proxy-Authorization"))
	}
	assert.Equal(t, []string{"POST http://app.test/a%2Fb?c=%20", "POST http://app.test//a", "CONNECT app.test:80", "POST http://app.test/again"}, server.Asked())
	assert.Contains(t, client.Send(t.Context(), post(t, "http://10.0.0.1/")).Failure, "not a public address", "even with a connection to the proxy at hand")
}

func TestAClientWithItsOwnTLSKeepsTheProxy(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	receiver.EnableHTTP2 = true
	receiver.StartTLS()
	t.Cleanup(receiver.Close)
	server := proxytest.Start(t, "socks5", receiver.Listener.Addr())
	roots := x509.NewCertPool()
	roots.AddCert(receiver.Certificate())
	shared, _ := clientsVia(t, server.URL)
	own := shared.WithTLS(&tls.Config{RootCAs: roots, ServerName: "example.com"})
	t.Cleanup(own.Close)

	assert.Equal(t, "HTTP/2.0", string(own.Send(t.Context(), post(t, "https://app.test/")).Body))
	assert.Contains(t, shared.Send(t.Context(), post(t, "https://app.test/")).Failure, "certificate was not accepted")
	assert.Equal(t, []string{"CONNECT app.test:443", "CONNECT app.test:443"}, server.Asked())
}

func TestAProxysRefusalIsNotTheReceiversAnswer(t *testing.T) {
	t.Parallel()
	server := proxyTo(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	for _, request := range []string{"POST http://app.test/", "CONNECT app.test:80", "CONNECT app.test:443"} {
		server.Refuse(request, http.StatusForbidden)
	}
	stranger := &url.URL{Scheme: "http", Host: server.URL.Host, User: url.UserPassword("stranger", proxytest.Secret)}
	down := &url.URL{Scheme: "http", Host: net.JoinHostPort("127.0.0.1", "0")} // where nothing can listen

	for via, want := range map[*url.URL]string{server.URL: "answered 403 Forbidden", stranger: "answered 407", down: "cannot be reached"} {
		forApps, forCustomers := clientsVia(t, via)
		for _, target := range []string{"http://app.test/", "https://app.test/"} {
			result := forApps.Send(t.Context(), post(t, target))
			assert.Contains(t, result.Failure, "the proxy "+via.Host+" "+want)
			assert.Zero(t, result.Status)
			assert.NotContains(t, fmt.Sprintf("%s %s", result.Failure, result.Body), proxytest.Secret)

			assert.Equal(t, Result{Failure: "could not connect", Unreachable: true}, forCustomers.Send(t.Context(), post(t, target)))
		}
	}

	forApps, _ := clientsVia(t, server.URL)
	assert.Equal(t, "the destination or the proxy answered 418 I'm a teapot", forApps.Send(t.Context(), post(t, "http://app.test/other")).Failure)
}
