package destination

import (
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// maxHostLength is DNS's limit on a name, not counting a closing dot.
const maxHostLength = 253

var (
	errNoHost = errors.New("the URL has no host")
	errHost   = errors.New("the URL's host is not a valid host name or IP address")
	errPort   = errors.New("the URL's port must be a number from 1 to 65535")
)

// asciiAddress spells the host of a host[:port] in Punycode if it is
// internationalised. The SDKs send such a host percent-escaped.
func asciiAddress(address string) (string, error) {
	if !strings.ContainsFunc(address, func(r rune) bool { return r == '%' || r > 0x7f }) {
		return address, nil
	}
	written, _ := cutPort(address)
	host, err := url.PathUnescape(written)
	if err != nil {
		return "", errHost
	}
	host, err = idna.Lookup.ToASCII(host)
	if err != nil || !validName(host) {
		return "", errHost
	}
	return host + address[len(written):], nil
}

// splitAddress checks a host[:port] and returns both in canonical form. An
// IPv6 host keeps its brackets.
func splitAddress(address, scheme string) (host, port string, err error) {
	host, port = cutPort(address)
	if host == "" {
		return "", "", errNoHost
	}
	host = strings.ToLower(host)
	if !validName(host) && !validIPv6(host) {
		return "", "", errHost
	}
	switch {
	case port == "" && scheme == "https":
		return host, "443", nil
	case port == "":
		return host, "80", nil
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", "", errPort
	}
	return host, strings.TrimLeft(port, "0"), nil
}

func cutPort(address string) (host, port string) {
	colon := strings.LastIndexByte(address, ':')
	if colon < 0 || strings.HasSuffix(address, "]") {
		return address, ""
	}
	return address[:colon], address[colon+1:]
}

// validName reports whether host, in lower case, is a name or an IPv4 address.
// Underscores pass because container names have them.
func validName(host string) bool {
	host = strings.TrimSuffix(host, ".")
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || strings.ContainsFunc(label, outsideLabel) {
			return false
		}
	}
	return len(host) <= maxHostLength
}

func outsideLabel(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

func validIPv6(host string) bool {
	host, opened := strings.CutPrefix(host, "[")
	host, closed := strings.CutSuffix(host, "]")
	addr, err := netip.ParseAddr(host)
	return opened && closed && err == nil && addr.Is6() && addr.Zone() == ""
}
