package notice

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"mime"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/mailbox"
	"github.com/duepost/duepost/internal/testkit/pki"
)

// mailerFor reaches box, whatever host the URL names.
func mailerFor(t *testing.T, box *mailbox.Mailbox, url string) *Mailer {
	m, err := NewMailer(url, "https://duepost.example.com", func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, box.Addr)
	})
	require.NoError(t, err)
	return m
}

func TestAPasswordLeavesTheMachineOnlyInTLS(t *testing.T) {
	t.Parallel()
	ca, roots := pki.NewCA(t), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca.Certificate))
	identity := ca.Issue(t, "mail", time.Now().Add(time.Hour))
	certificate, err := tls.X509KeyPair([]byte(identity.Certificate), []byte(identity.Key))
	require.NoError(t, err)
	secure := &tls.Config{Certificates: []tls.Certificate{certificate}}

	for name, c := range map[string]struct {
		url     string
		server  mailbox.Options
		failure string
	}{
		"STARTTLS":                      {"smtp://me:hush%2F@mail.pki.test", mailbox.Options{TLS: secure}, ""},
		"TLS from the start":            {"smtps://me:hush%2F@mail.pki.test", mailbox.Options{TLS: secure, StartsInTLS: true}, ""},
		"loopback in clear":             {"smtp://me:hush%2F@127.0.0.1", mailbox.Options{}, ""},
		"loopback with any certificate": {"smtp://me:hush%2F@localhost", mailbox.Options{TLS: secure}, ""},
		"no STARTTLS":                   {"smtp://me:hush%2F@mail.pki.test", mailbox.Options{}, "STARTTLS"},
		"another's certificate":         {"smtp://me:hush%2F@other.test", mailbox.Options{TLS: secure}, "certificate"},
		"another's from the start":      {"smtps://me:hush%2F@other.test", mailbox.Options{TLS: secure, StartsInTLS: true}, "certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			c.server.Password = "hush/"
			box := mailbox.Start(t, c.server)
			m := mailerFor(t, box, c.url)
			m.roots = roots

			_, err := m.Send(t.Context(), "mailto:ops@example.com", []byte("subject\n\ntext"))

			if c.failure != "" {
				require.ErrorContains(t, err, c.failure)
				assert.Zero(t, box.Logins())
				return
			}
			require.NoError(t, err)
			require.Len(t, box.Letters(), 1)
			assert.Equal(t, c.server.TLS != nil, box.Letters()[0].WasInTLS)
		})
	}
}

func TestAFailureHoldsNoPassword(t *testing.T) {
	t.Parallel()
	box := mailbox.Start(t, mailbox.Options{Password: "another"})
	_, err := mailerFor(t, box, "smtp://me:hush@localhost").Send(t.Context(), "mailto:ops@example.com", nil)
	require.ErrorContains(t, err, "REDACTED is not the password")

	for _, url := range []string{"hush", "http://me:hush@host", "smtp://me:hush/x@host", "smtp://me:12/hush@host", "smtp://me:12?hush@host", "smtp://hush@host", "smtp://me:hush@host:0", "smtp://me:hush@host?form=a@b.c", "smtp://host?from=hush"} {
		_, err := NewMailer(url, "", nil)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestWhoMailIsFrom(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"smtp://me:hush@localhost":                                          "duepost@duepost.example.com",
		"smtp://me@example.org:hush@localhost":                              "me@example.org",
		"smtp://me%40example.org:hush@localhost?from=ops+due@example.net":   "ops+due@example.net",
		"smtp://me:hush@localhost/?from=Due%20Post%20%3Cdue@example.net%3E": "due@example.net",
	} {
		box := mailbox.Start(t, mailbox.Options{Password: "hush"})
		_, err := mailerFor(t, box, url).Send(t.Context(), "mailto:ops@example.com", []byte("subject\n\ntext"))
		require.NoError(t, err)
		assert.Equal(t, want, box.Letters()[0].From)
		assert.Contains(t, box.Letters()[0].Header.Get("From"), want)
	}
}

func TestUsersTextAddsNoMailHeader(t *testing.T) {
	t.Parallel()
	box := mailbox.Start(t, mailbox.Options{})
	const text = "café\r\nBcc: other@example.com\r\n\r\n.\r\n=?utf-8?q?=0A?="
	n := Notice{Event: "dead-letters", State: Firing, App: "shop", Summary: text, Example: text, Link: "https://duepost.example.com/console"}

	_, err := mailerFor(t, box, "smtp://mail.pki.test").Send(t.Context(), "mailto:ops@example.com", n.Render(Mail))

	require.NoError(t, err)
	letter := box.Letters()[0]
	subject, err := new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject"))
	require.NoError(t, err)
	assert.Equal(t, "[duepost shop] Firing: café Bcc: other@example.com . = ?utf-8?q?=0A?=", subject)
	assert.NotContains(t, letter.Header, "Bcc")
	assert.Equal(t, []string{"ops@example.com"}, letter.To)
	assert.Contains(t, letter.Text, n.Link)
}

func TestAnAddressThatIsGoneSilencesNoOther(t *testing.T) {
	t.Parallel()
	box := mailbox.Start(t, mailbox.Options{})
	m := mailerFor(t, box, "smtp://localhost")

	refusals, err := m.Send(t.Context(), "mailto:a@example.com,gone@example.com,b@example.com", []byte("subject\n\ntext"))
	require.NoError(t, err)
	assert.Contains(t, refusals, "gone@example.com")
	assert.Len(t, box.Letters(), 2)

	_, err = m.Send(t.Context(), "mailto:gone@example.com", []byte("subject\n\ntext"))
	assert.ErrorContains(t, err, "no such user")
}
