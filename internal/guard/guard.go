// Package guard keeps deliveries away from addresses that are not on the
// public internet, unless the operator has allowed them.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// ErrRefused is wrapped by every refusal.
var ErrRefused = errors.New("destination refused")

// Guard judges destinations. It is safe for concurrent use.
type Guard struct {
	allowed  AllowList
	resolver *net.Resolver
	// advises says that refusals may tell their reader how to allow an address.
	advises bool
}

// New returns a Guard that permits public addresses and those on the list.
func New(allowed AllowList) *Guard {
	return &Guard{allowed: allowed, resolver: net.DefaultResolver, advises: true}
}

// NewForCustomers is New for URLs that strangers choose. Its refusals name no setting.
func NewForCustomers(allowed AllowList) *Guard {
	return &Guard{allowed: allowed, resolver: net.DefaultResolver}
}

// CheckHost refuses a host, given without port or brackets, if its spelling
// alone shows that DialContext would. It looks nothing up, so a host that
// passes may still be refused when it is dialled.
func (g *Guard) CheckHost(host string) error {
	host = canonicalName(host)
	switch {
	case g.allowed.hasName(host):
		return nil
	case strings.Contains(host, ":") || endsInNumber(host):
		addr, err := netip.ParseAddr(host)
		if err != nil {
			// Resolvers disagree on what 0x7f.1 or 010.0.0.1 means.
			return fmt.Errorf("%w: write the address %q in its standard form%s",
				ErrRefused, host, g.advice(", and add it to ALLOW_DESTINATIONS if it is not public"))
		}
		return g.checkAddr(addr)
	case host == "localhost" || strings.HasSuffix(host, ".localhost"):
		if !g.allowed.hasAddr(ipv4Loopback) && !g.allowed.hasAddr(netip.IPv6Loopback()) {
			return g.refusal(host)
		}
	}
	return nil
}

// DialContext connects as net.Dialer does, but judges each address after the
// name is resolved and just before connecting to it, so a DNS answer that
// changes gains nothing. A host allowed by name may resolve to any address.
func (g *Guard) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("dial: %w", err)
	}
	if err := g.CheckHost(host); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Resolver: g.resolver}
	if !g.allowed.hasName(canonicalName(host)) {
		dialer.Control = g.beforeConnect
	}
	return dialer.DialContext(ctx, network, addr)
}

// Permitted returns those of host's addresses that DialContext would connect to, for
// a caller that has another connect for it. If there are none it refuses.
func (g *Guard) Permitted(host string, addresses []netip.Addr) (permitted []netip.Addr, _ error) {
	var refusal error
	for _, addr := range addresses {
		if err := g.checkAddr(addr.Unmap()); err == nil || g.allowed.hasName(canonicalName(host)) {
			permitted = append(permitted, addr.Unmap())
		} else if refusal == nil {
			refusal = err
		}
	}
	if len(permitted) == 0 {
		return nil, cmp.Or(refusal, g.refusal(host))
	}
	return permitted, nil
}

func (g *Guard) beforeConnect(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return g.refusal(address)
	}
	return g.checkAddr(target.Addr())
}

func (g *Guard) checkAddr(addr netip.Addr) error {
	if isPublic(addr) || g.allowed.hasAddr(addr) {
		return nil
	}
	return g.refusal(addr.String())
}

func (g *Guard) refusal(host string) error {
	return fmt.Errorf("%w: %q is not a public address%s", ErrRefused, host, g.advice("; add it to ALLOW_DESTINATIONS to deliver there"))
}

func (g *Guard) advice(text string) string {
	if !g.advises {
		return ""
	}
	return text
}

func canonicalName(host string) string {
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// endsInNumber reports whether host's last label is decimal or hexadecimal.
// No top-level domain is, so such a host can only mean an IPv4 address.
func endsInNumber(host string) bool {
	label := host[strings.LastIndexByte(host, '.')+1:]
	if digits, isHex := strings.CutPrefix(label, "0x"); isHex {
		return strings.TrimLeft(digits, "0123456789abcdef") == ""
	}
	return strings.TrimLeft(label, "0123456789") == ""
}
