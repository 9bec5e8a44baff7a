package guard

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/destination"
)

// AllowList holds the destinations exempt from the guard. The zero value
// exempts none.
type AllowList struct {
	prefixes []netip.Prefix
	names    []string
}

// UnmarshalText reads comma-separated CIDRs, IP addresses and host names. A
// name covers that host alone, not its subdomains.
func (l *AllowList) UnmarshalText(text []byte) error {
	var list AllowList
	for entry := range strings.SplitSeq(string(text), ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		if prefix, ok := parsePrefix(entry); ok {
			list.prefixes = append(list.prefixes, prefix)
		} else if name, ok := parseName(entry); ok {
			list.names = append(list.names, name)
		} else {
			// What precedes an @ in a pasted URL is a password.
			return fmt.Errorf("%q is not a CIDR, an IP address or a host name (without scheme, port or wildcard)",
				entry[strings.LastIndexByte(entry, '@')+1:])
		}
	}
	*l = list
	return nil
}

// WithLoopback returns a copy of the list that also allows this machine.
func (l AllowList) WithLoopback() AllowList {
	l.prefixes = slices.Concat(l.prefixes, []netip.Prefix{
		netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("::1/128"),
	})
	return l
}

func (l AllowList) hasName(name string) bool {
	return slices.Contains(l.names, name)
}

func (l AllowList) hasAddr(addr netip.Addr) bool {
	return within(l.prefixes, addr.WithZone("").Unmap())
}

func parsePrefix(entry string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil {
		addr = addr.Unmap()
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(entry)
	const mappingBits = 128 - 32
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappingBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappingBits)
	}
	return prefix, err == nil
}

// parseName spells a host name as it will be spelled in a parsed destination.
func parseName(entry string) (string, bool) {
	u, err := destination.Parse("http://" + entry)
	name := canonicalName(u.Host)
	return name, err == nil && !strings.ContainsAny(entry, ":/?#@") && !endsInNumber(name)
}
