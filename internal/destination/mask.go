package destination

import (
	"errors"
	"strings"
)

// Masked is shown in place of a secret in a URL.
const Masked = "REDACTED"

// ErrMasked refuses a URL that was copied from where it is shown.
var ErrMasked = errors.New("the URL has " + Masked + " in place of a secret: give the real URL")

// Mask returns a URL with its password hidden. A user name that comes without a
// password is an API key, and is hidden instead.
func Mask(text string) string {
	p := split(text)
	if len(p.credentials) <= len("@") {
		return text
	}
	shown := Masked
	if name, password, _ := strings.Cut(p.credentials, ":"); len(password) > len("@") {
		shown = name + ":" + Masked
	}
	return strings.Replace(text, "://"+p.credentials, "://"+shown+"@", 1)
}

// IsMasked reports whether a URL has lost its password to Mask.
func IsMasked(text string) bool {
	credentials := split(text).credentials
	return credentials == Masked+"@" || strings.HasSuffix(credentials, ":"+Masked+"@")
}
