package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/duepost/duepost/internal/guard"
)

const (
	dialTimeout = 15 * time.Second
	// minAddressTime is the least time that one of a name's addresses is given.
	minAddressTime = 3 * time.Second
	// maxAddresses bounds the tunnels that one dial asks for.
	maxAddresses = 16
)

// ErrLookup is wrapped when a name that is bound for a proxy does not resolve here.
var ErrLookup = errors.New("if only the proxy can resolve names, set OUTBOUND_PROXY_RESOLVES=true")

// Route is the way out for one kind of URL. The zero Route is direct, and judges nothing.
type Route struct {
	Proxy *Proxy
	// Guard judges destinations. It is nil for those that the operator sets.
	Guard *guard.Guard
	// TunnelsOnly keeps the proxy's own pages from ever being read as a response.
	TunnelsOnly bool
}

// DialContext connects to addr, through a tunnel if a proxy serves it. It chooses
// as for an https URL, unless RoundTrip is what called for the connection.
func (r Route) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	if r.Proxy == nil {
		return r.dialDirectly(ctx, network, addr)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	request, _ := ctx.Value(planKey{}).(plan)
	if request.forwarder != nil {
		return r.Proxy.connect(ctx, request.forwarder)
	}
	scheme := cmp.Or(request.scheme, "https")
	server := r.Proxy.serving(scheme, addr)
	if server == nil {
		return r.dialDirectly(ctx, network, addr)
	}

	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("dial: %w", err)
	}
	if err := r.checkHost(host); err != nil {
		return nil, err
	}
	if r.sendsNames() {
		return r.Proxy.tunnel(ctx, server, addr)
	}
	addresses, err := r.Proxy.lookUp(ctx, "ip", host)
	if err != nil {
		return nil, fmt.Errorf("%w; %w", err, ErrLookup)
	}
	if addresses, err = r.Guard.Permitted(host, addresses); err != nil {
		return nil, err
	}
	conn, err := r.Proxy.dialInTurn(ctx, server, scheme, addresses[:min(len(addresses), maxAddresses)], port)
	if refused, ok := errors.AsType[*Error](err); ok && refused.status == http.StatusForbidden {
		refused.text += "; it must allow CONNECT to that address and port, unless OUTBOUND_PROXY_RESOLVES is true"
	}
	return conn, err
}

func (r Route) dialDirectly(ctx context.Context, network, addr string) (net.Conn, error) {
	if r.Guard != nil {
		return r.Guard.DialContext(ctx, network, addr)
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, addr)
}

func (r Route) checkHost(host string) error {
	if r.Guard == nil {
		return nil
	}
	return r.Guard.CheckHost(host)
}

func (r Route) sendsNames() bool { return r.Guard == nil || r.Proxy.options.Resolves }

// dialInTurn shares the time out among addresses that have been judged, and reports the first failure.
func (p *Proxy) dialInTurn(ctx context.Context, server *url.URL, scheme string, addresses []netip.Addr, port string) (net.Conn, error) {
	var first error
	deadline, _ := ctx.Deadline()
	for i, address := range addresses {
		share := max(time.Until(deadline)/time.Duration(len(addresses)-i), minAddressTime)
		conn, err := p.dialAddress(ctx, share, server, scheme, net.JoinHostPort(address.String(), port))
		if err == nil {
			return conn, nil
		}
		if failed, ok := errors.AsType[*Error](err); ok && !failed.ofTarget {
			return nil, cmp.Or(first, err)
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (p *Proxy) dialAddress(ctx context.Context, limit time.Duration, server *url.URL, scheme, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// The name may stand for an address in NO_PROXY, or for loopback, which to the proxy is another machine.
	if p.serving(scheme, addr) == nil {
		return p.dial(ctx, "tcp", addr)
	}
	return p.tunnel(ctx, server, addr)
}
