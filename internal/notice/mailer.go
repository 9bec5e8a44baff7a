package notice

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/url"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/duepost/duepost/internal/destination"
)

// ErrNoMailer is what a nil Mailer fails with.
var ErrNoMailer = errors.New("mail cannot be sent, as the server has no SMTP_URL")

var defaultPorts = map[string]string{"smtp": "587", "smtps": "465"}

// Dial makes a connection.
type Dial func(ctx context.Context, network, addr string) (net.Conn, error)

// Mailer sends notices through the operator's SMTP server.
type Mailer struct {
	host           string
	port           int
	startsInTLS    bool
	user, password string
	from           *netmail.Address
	dial           Dial
	roots          *x509.CertPool // only tests set it
}

// NewMailer reads SMTP_URL, and returns nil if that is empty. Mail is from the URL's
// from parameter, else its user if that is an address, else duepost at baseURL's host.
// No error quotes the URL.
func NewMailer(smtpURL, baseURL string, dial Dial) (*Mailer, error) {
	if smtpURL == "" {
		return nil, nil
	}
	u, err := url.Parse(smtpURL)
	// A password that holds one of / ? # would otherwise pass for a port and a path.
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" || u.Fragment != "" {
		return nil, errors.New("must be a URL such as smtp://user:password@host:587 or smtps://user:password@host:465, with special characters in the password percent-encoded")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return nil, errors.New("must have a port between 1 and 65535")
	}
	m := &Mailer{host: strings.ToLower(u.Hostname()), port: int(port), startsInTLS: u.Scheme == "smtps", user: u.User.Username(), dial: dial}
	if m.password, _ = u.User.Password(); (m.user == "") != (m.password == "") {
		return nil, errors.New("must have both a user and a password, or neither")
	}
	if m.from, err = sender(u, baseURL); err != nil {
		return nil, err
	}
	return m, nil
}

func sender(u *url.URL, baseURL string) (*netmail.Address, error) {
	if u.RawQuery != "" {
		text, isFrom := strings.CutPrefix(u.RawQuery, "from=")
		text, _ = url.PathUnescape(text) // which keeps the + of alerts+duepost@
		from, err := netmail.ParseAddress(text)
		if !isFrom || err != nil || strings.Contains(u.RawQuery, "&") {
			return nil, errors.New("takes one parameter, the sender's address, as in ?from=duepost@example.com")
		}
		return from, nil
	}
	if from, err := netmail.ParseAddress(u.User.Username()); err == nil {
		return from, nil
	}
	base, _ := destination.Parse(baseURL)
	if base.Host == "" || net.ParseIP(base.Host) != nil {
		base.Host = "localhost"
	}
	return &netmail.Address{Address: "duepost@" + base.Host}, nil
}

// Send mails what Render gave to each address in a mailto: URL. An address that the server
// refuses for good must not silence the others, so it is an error only if all are refused.
// Otherwise refusals names it.
func (m *Mailer) Send(ctx context.Context, to string, rendered []byte) (refusals string, err error) {
	if m == nil {
		return "", ErrNoMailer
	}
	addresses, err := recipients(to)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	client, err := m.newClient(ctx)
	if err == nil {
		err = client.DialWithContext(ctx)
	}
	if err != nil {
		return "", m.failure(ctx, err)
	}
	defer func() { _ = client.Close() }() // what was accepted is sent

	var refused []error
	for _, address := range addresses {
		letter, err := m.compose(address, string(rendered))
		if err == nil {
			err = client.Send(letter)
		}
		if failed, ok := errors.AsType[*mail.SendError](err); ok && failed.Reason == mail.ErrSMTPRcptTo && failed.ErrorCode() >= 500 {
			refused = append(refused, err)
		} else if err != nil {
			return "", m.failure(ctx, err)
		}
	}
	switch len(refused) {
	case 0:
		return "", nil
	case len(addresses):
		return "", m.failure(ctx, errors.Join(refused...))
	}
	return m.failure(ctx, errors.Join(refused...)).Error(), nil
}

func (m *Mailer) compose(to, rendered string) (*mail.Msg, error) {
	subject, text, _ := strings.Cut(rendered, "\n")
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	// A mail program would decode what follows =? into any bytes at all.
	letter.Subject(strings.ReplaceAll(oneLine(subject, maxTitle), "=?", "= ?"))
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, strings.TrimLeft(text, "\n"))
	return letter, errors.Join(letter.From(m.from.String()), letter.To(to))
}

// newClient returns a client whose connection ends with ctx.
func (m *Mailer) newClient(ctx context.Context) (*mail.Client, error) {
	isLocal := m.host == "localhost" || net.ParseIP(m.host).IsLoopback()
	// A relay on this machine offers STARTTLS with a certificate for its public name, if any.
	secure := &tls.Config{ServerName: m.host, RootCAs: m.roots, InsecureSkipVerify: isLocal && !m.startsInTLS}
	policy := mail.TLSOpportunistic
	switch {
	case m.startsInTLS:
		policy = mail.NoTLS // no STARTTLS, as the connection is in TLS already
	case m.password != "" && !isLocal:
		policy = mail.TLSMandatory
	}

	options := []mail.Option{
		mail.WithPort(m.port), mail.WithTimeout(Timeout), mail.WithTLSPolicy(policy), mail.WithTLSConfig(secure),
		mail.WithDialContextFunc(func(dialing context.Context, network, addr string) (net.Conn, error) {
			conn, err := m.dial(dialing, network, addr)
			if err != nil {
				return nil, err
			}
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			if m.startsInTLS {
				return tls.Client(conn, secure), nil
			}
			return conn, nil
		}),
	}
	if m.password != "" {
		mechanisms := []mail.SMTPAuthType{mail.SMTPAuthPlain, mail.SMTPAuthLogin}
		if isLocal {
			mechanisms = []mail.SMTPAuthType{mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc}
		}
		options = append(options, mail.WithUsername(m.user), mail.WithPassword(m.password), mail.WithOpportunisticSMTPAuth(mechanisms...))
	}
	return mail.NewClient(m.host, options...)
}

// failure holds no password, even if the server has repeated it.
func (m *Mailer) failure(ctx context.Context, err error) error {
	text := err.Error()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		text = fmt.Sprintf("timed out after %s; a server on port 465 needs smtps://", Timeout)
	} else if m.password != "" {
		text = strings.ReplaceAll(text, m.password, destination.Masked)
	}
	return errors.New("the mail server did not take the mail: " + oneLine(text, maxExample))
}
