package proxy

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
)

// A request goes through a tunnel wherever it can, as there nothing that the proxy
// says can be taken for the receiver's answer. But many proxies tunnel only to port
// 443, so plain http is forwarded instead when the proxy is to get the name anyway.
// A judged address cannot be forwarded: a proxy replaces Host with the request
// line's host (RFC 9112, 3.2.2), and the request would reach the wrong site.

// plan tells a transport's hooks about the request that they serve.
type plan struct {
	scheme string
	// forwarder is the proxy that gets the request itself, if there is to be no tunnel.
	forwarder *url.URL
}

type planKey struct{}

// RoundTrip sends req with a transport whose DialContext is r's, and whose Proxy is Forwarder.
func (r Route) RoundTrip(transport *http.Transport, req *http.Request) (*http.Response, error) {
	if r.Proxy == nil {
		return transport.RoundTrip(req)
	}
	server := r.forwarder(req)
	req = req.WithContext(context.WithValue(req.Context(), planKey{}, plan{req.URL.Scheme, server}))
	if server == nil {
		return transport.RoundTrip(req)
	}

	if target := *req.URL; target.Opaque != "" && !strings.HasPrefix(target.Opaque, "//") {
		target.Opaque = "//" + target.Host + target.Opaque // net/http would leave it a bare path
		req.URL = &target
	}
	resp, err := transport.RoundTrip(req)
	if err == nil && isProxysOwn(resp) {
		_ = resp.Body.Close()
		return nil, refusal(server, hostAndPort(req.URL), resp.StatusCode)
	}
	return resp, err
}

func (r Route) forwarder(req *http.Request) *url.URL {
	switch {
	case req.URL.Scheme != "http", r.TunnelsOnly, !r.sendsNames():
		return nil
	case cmp.Or(req.Host, req.URL.Host) != req.URL.Host: // the proxy would replace it
		return nil
	case req.Method == http.MethodTrace: // the proxy may echo the request, with its own password
		return nil
	case r.checkHost(req.URL.Hostname()) != nil: // the dialer refuses it
		return nil
	}
	if server := r.Proxy.For(req.URL); server != nil && !isSOCKS(server) {
		return server
	}
	return nil
}

// isProxysOwn knows the ways in which proxies mark an error as theirs.
func isProxysOwn(resp *http.Response) bool {
	isMarked := resp.Header.Get("X-Squid-Error") != "" || strings.Contains(resp.Header.Get("Proxy-Status"), "error=")
	return resp.StatusCode == http.StatusProxyAuthRequired || resp.StatusCode >= http.StatusMultipleChoices && isMarked
}

// Forwarder serves as Transport.Proxy. The URL is http even for a proxy that speaks
// TLS, which the dialer does so that a receiver's TLS settings never apply to it.
func Forwarder(req *http.Request) (*url.URL, error) {
	request, _ := req.Context().Value(planKey{}).(plan)
	if request.forwarder == nil {
		return nil, nil
	}
	return &url.URL{Scheme: "http", User: request.forwarder.User, Host: request.forwarder.Host}, nil
}

// WasForwarded reports whether resp came by way of a proxy that could have written it.
func WasForwarded(resp *http.Response) bool {
	request, _ := resp.Request.Context().Value(planKey{}).(plan)
	return request.forwarder != nil
}

// Transport is an http.RoundTripper that takes a Route. Its limits may be changed before use.
type Transport struct {
	*http.Transport
	route Route
}

// Transport returns a new Transport, with net/http's default limits.
func (r Route) Transport() Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy, transport.DialContext = Forwarder, r.DialContext
	return Transport{transport, r}
}

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.route.RoundTrip(t.Transport, req)
}
