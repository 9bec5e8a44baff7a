// Package mailbox runs a real SMTP server on loopback, and keeps what it is sent.
package mailbox

import (
	"bytes"
	"crypto/tls"
	"io"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// Options say what the server offers and demands.
type Options struct {
	// TLS has it offer STARTTLS or, with StartsInTLS, speak nothing else.
	TLS         *tls.Config
	StartsInTLS bool
	// Password, if set, is needed to send. A wrong one is repeated in the refusal.
	Password string
}

// Letter is a mail that was accepted.
type Letter struct {
	From     string
	To       []string
	Header   mail.Header
	Text     string
	WasInTLS bool
}

// Mailbox is a running server. It refuses any address that starts with "gone".
type Mailbox struct {
	Addr string

	options Options
	mu      sync.Mutex
	letters []Letter
	logins  int
}

// Start runs a server until the test ends.
func Start(t testing.TB, options Options) *Mailbox {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	m := &Mailbox{Addr: listener.Addr().String(), options: options}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &session{Mailbox: m, conn: conn}, nil
	}))
	server.AllowInsecureAuth, server.TLSConfig = true, options.TLS
	if options.StartsInTLS {
		listener = tls.NewListener(listener, options.TLS)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		_, _ = listener.Close(), server.Close()
		serving.Wait()
	})
	return m
}

// Letters returns all that have been accepted.
func (m *Mailbox) Letters() []Letter {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.letters)
}

// Logins counts the passwords that it has been sent.
func (m *Mailbox) Logins() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.logins
}

type session struct {
	*Mailbox
	conn     *smtp.Conn
	password string
	letter   Letter
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *session) Reset()                   { s.letter = Letter{} }
func (s *session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, password string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.logins++
		if s.password = password; password != s.options.Password {
			return &smtp.SMTPError{Code: 535, Message: password + " is not the password"}
		}
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.password != s.options.Password {
		return smtp.ErrAuthRequired
	}
	s.letter.From = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "gone") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.letter.To = append(s.letter.To, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	whole, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	parsed, err := mail.ReadMessage(bytes.NewReader(whole))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(quotedprintable.NewReader(parsed.Body))
	s.letter.Header, s.letter.Text = parsed.Header, string(text)
	_, s.letter.WasInTLS = s.conn.TLSConnectionState()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.letters = append(s.letters, s.letter)
	return err
}
