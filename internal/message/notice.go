package message

import (
	"strings"

	"github.com/duepost/duepost/internal/destination"
)

// MailScheme starts the URL of a notice that is sent by mail. ParseDestination refuses it.
const MailScheme = "mailto:"

// IsNotice reports whether the message tells one of the app's alerts of trouble.
func (c *Content) IsNotice() bool {
	return c.Alert != ""
}

// IsMail reports whether the message is sent by mail, as only a notice may be.
func (c *Content) IsMail() bool {
	return c.IsNotice() && strings.HasPrefix(c.URL, MailScheme)
}

// RedactAlertURL returns an alert's URL as it may be shown: with nothing but its host,
// as whoever knows the rest of a chat service's URL can post there.
func RedactAlertURL(url string) string {
	if strings.HasPrefix(url, MailScheme) {
		return url
	}
	parsed, err := destination.Parse(url)
	if err != nil {
		return destination.Masked
	}
	wire := parsed.Wire()
	return wire.Scheme + "://" + wire.Host + "/" + destination.Masked
}
