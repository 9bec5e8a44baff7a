// Package proxy decides how a request leaves the process: directly or through the
// operator's proxy, and judged by a guard or not.
package proxy

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// Parse reads a proxy's URL, which is nil for empty text. Its errors do not quote
// the text, as that may hold a password.
func Parse(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	// A password that holds one of / ? # would otherwise pass for a port and a path.
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#") {
		return nil, errors.New("must be a URL such as http://user:password@proxy:3128, with no path, and with special characters in the password percent-encoded")
	}
	if defaultPorts[u.Scheme] == "" {
		return nil, errors.New("must begin with http://, https:// or socks5://")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16); err != nil || port == 0 {
		return nil, errors.New("must have a port between 1 and 65535")
	}
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: hostAndPort(u)}, nil
}

func hostAndPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// Options say which proxies there are.
type Options struct {
	// HTTP and HTTPS come from Parse, and serve URLs of those schemes.
	HTTP, HTTPS *url.URL
	// Except lists what is reached directly, in the form of NO_PROXY.
	Except string
	// Resolves leaves it to the proxy to resolve names, and so to judge them.
	Resolves bool
}

// Proxy is the operator's choice of proxies. A nil Proxy sends everything directly.
type Proxy struct {
	options Options
	choose  func(*url.URL) (*url.URL, error)

	// Tests replace these.
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, addr string) (net.Conn, error)
	roots  *x509.CertPool
}

// New returns nil if options name no proxy.
func New(options Options) *Proxy {
	if options.HTTP == nil && options.HTTPS == nil {
		return nil
	}
	rules := httpproxy.Config{NoProxy: strings.Join(strings.Fields(options.Except), ",")}
	if options.HTTP != nil {
		rules.HTTPProxy = options.HTTP.String()
	}
	if options.HTTPS != nil {
		rules.HTTPSProxy = options.HTTPS.String()
	}
	return &Proxy{options: options, choose: rules.ProxyFunc(), lookUp: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}
}

// For returns the URL, password and all, of the proxy that serves target, or nil.
func (p *Proxy) For(target *url.URL) *url.URL {
	if p == nil {
		return nil
	}
	return p.serving(target.Scheme, hostAndPort(target))
}

func (p *Proxy) serving(scheme, addr string) *url.URL {
	host, port, _ := net.SplitHostPort(addr)
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if strings.HasSuffix(host, ".localhost") {
		return nil
	}
	server, _ := p.choose(&url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port)}) // fails only under CGI
	return server
}

// String describes the choice for the operator, without user names or passwords.
func (p *Proxy) String() string {
	if p == nil {
		return "no proxy"
	}
	plain, secure := way(p.options.HTTP), way(p.options.HTTPS)
	text := "requests go " + secure
	if plain != secure {
		text = "https goes " + secure + " and http " + plain
	}
	if p.options.Except != "" {
		text += ", except to " + p.options.Except
	}
	if p.options.Resolves {
		text += "; the proxy resolves names, and must refuse private addresses itself"
	}
	return text
}

func way(server *url.URL) string {
	if server == nil {
		return "directly"
	}
	return "through " + server.Scheme + "://" + server.Host
}

// Check connects to each proxy, and asks it for nothing.
func (p *Proxy) Check(ctx context.Context) error {
	for _, server := range []*url.URL{p.options.HTTPS, p.options.HTTP} {
		if server == nil {
			continue
		}
		conn, err := p.connect(ctx, server)
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	return nil
}
