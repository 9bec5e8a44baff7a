// Package destination reads the URLs that messages are delivered to.
//
// A receiver checks the signature against the URL it was called on, so the
// URL's bytes must survive the trip. net/url would re-encode or refuse some of
// them, which is why this package splits URLs itself.
package destination

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// MaxLength is the most bytes a URL may have, once escaped.
const MaxLength = 8 << 10

// No error quotes its input: in a malformed URL any part may be a password.
var (
	errTooLong     = fmt.Errorf("the URL is longer than %d bytes", MaxLength)
	errControl     = errors.New("the URL contains a control character")
	errScheme      = errors.New("the URL must start with http:// or https://")
	errCredentials = errors.New(`the URL's credentials must spell % as %25 and \ as %5C`)
)

// URL is a delivery URL, as returned by Parse.
type URL struct {
	// Text is what is stored, signed and echoed. It may hold credentials.
	Text string
	// Host is in lower case, without port or brackets.
	Host string
	// Origin is scheme://host:port in lower case, with the default port filled in.
	Origin string
	// Path is undecoded and without the query; "/" if the URL has none.
	Path string
}

// Parse checks an http or https URL. It trims surrounding space, drops the
// fragment, spells an internationalised host in Punycode and percent-escapes
// spaces and non-ASCII bytes elsewhere. Every other byte is kept, so parsing
// the result's Text gives the same URL again.
func Parse(raw string) (URL, error) {
	text := strings.TrimSpace(raw)
	if len(text) > MaxLength {
		return URL{}, errTooLong
	}
	if strings.ContainsFunc(text, isControl) {
		return URL{}, errControl
	}
	text, _, _ = strings.Cut(text, "#")

	p := split(text)
	if p.scheme == "" {
		return URL{}, errScheme
	}
	if !validCredentials(p.credentials) {
		return URL{}, errCredentials
	}
	address, err := asciiAddress(p.address)
	if err != nil {
		return URL{}, err
	}
	if address != p.address || strings.ContainsFunc(text, needsEscape) {
		p.credentials, p.target = escape(p.credentials), escape(p.target)
		text = text[:len(p.scheme)+len("://")] + p.credentials + address + p.target
		if len(text) > MaxLength {
			return URL{}, errTooLong
		}
	}

	host, port, err := splitAddress(address, p.scheme)
	if err != nil {
		return URL{}, err
	}
	path, _, _ := strings.Cut(p.target, "?")
	if path == "" {
		path = "/"
	}
	return URL{
		Text:   text,
		Host:   strings.Trim(host, "[]"),
		Origin: p.scheme + "://" + host + ":" + port,
		Path:   path,
	}, nil
}

// Wire returns a new url.URL that makes net/http send u's path and query byte
// for byte. Credentials are in its User field.
//
// A path that both starts with "//" and is not strictly encoded ("//a|b") can
// only be given to net/http behind its host. HTTP/1 then sends the absolute
// form, "http://host//a|b", which servers are required to accept.
func (u URL) Wire() *url.URL {
	p := split(u.Text)
	_, query, hasQuery := strings.Cut(p.target, "?")
	wire := &url.URL{
		Scheme:     p.scheme,
		User:       userinfo(p.credentials),
		Host:       strings.TrimSuffix(p.address, ":"),
		RawQuery:   query,
		ForceQuery: hasQuery && query == "",
	}
	if !strings.HasPrefix(u.Path, "//") {
		wire.Opaque = u.Path
		return wire
	}
	wire.RawPath = u.Path
	wire.Path, _ = url.PathUnescape(u.Path) // A stray % fails the check below.
	if wire.EscapedPath() != u.Path {
		wire.Opaque = "//" + wire.Host + u.Path
	}
	return wire
}

// parts are the pieces of a URL, as written.
type parts struct {
	scheme      string // "http", "https", or empty for anything else
	credentials string // with the closing "@"
	address     string // host and optional port
	target      string // path and query
}

func split(text string) parts {
	var p parts
	scheme, authority, found := strings.Cut(text, "://")
	switch {
	case found && len(scheme) == len("https") && strings.EqualFold(scheme, "https"):
		p.scheme = "https"
	case found && strings.EqualFold(scheme, "http"):
		p.scheme = "http"
	}
	if end := strings.IndexAny(authority, "/?"); end >= 0 {
		authority, p.target = authority[:end], authority[end:]
	}
	hostStart := strings.LastIndexByte(authority, '@') + 1
	p.credentials, p.address = authority[:hostStart], authority[hostStart:]
	return p
}

// validCredentials refuses a backslash because browsers end the host there:
// they and we would read different hosts in `http://a.test\@b.test`.
func validCredentials(credentials string) bool {
	_, err := url.PathUnescape(credentials)
	return err == nil && !strings.Contains(credentials, `\`)
}

// userinfo decodes credentials that have passed validCredentials.
func userinfo(credentials string) *url.Userinfo {
	credentials = strings.TrimSuffix(credentials, "@")
	if credentials == "" {
		return nil
	}
	name, password, _ := strings.Cut(credentials, ":")
	name, _ = url.PathUnescape(name)
	password, _ = url.PathUnescape(password)
	return url.UserPassword(name, password)
}

func isControl(r rune) bool   { return r < ' ' || r == 0x7f }
func needsEscape(r rune) bool { return r == ' ' || r > 0x7f }

func escape(s string) string {
	escaped := make([]byte, 0, len(s))
	for _, b := range []byte(s) {
		if needsEscape(rune(b)) {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}
