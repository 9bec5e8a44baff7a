package authn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"sync/atomic"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/credentials"
)

// origin is one revision of a credential, ready for use.
type origin struct {
	name, revision string
	headers        map[string]string
	// secrets are the headers' values, apart from the words, which do not look secret.
	secrets, words secrets
	// tokens is nil without OAuth2.
	tokens *tokenSource

	client, tokenClient *pool
}

// pool is the connections that a credential uses: its own if it has TLS settings, so
// that no other app's request can travel on one that its certificate opened.
type pool struct {
	client  *outbound.Client
	isOwn   bool
	retired atomic.Bool
}

func newOrigin(lifetime context.Context, plain *outbound.Client, credential *credentials.Credential) *origin {
	s := &credential.Settings
	o := &origin{name: credential.Name, revision: credential.Revision, headers: s.Headers, client: newPool(plain, s, x509.NewCertPool)}
	for name, value := range s.Headers {
		if looksSecret(name, value) {
			o.secrets.add(value)
		} else {
			o.words.add(value)
		}
	}
	if s.OAuth2 != nil {
		// A private service often takes its tokens from a public provider.
		o.tokenClient = newPool(plain, s, systemRoots)
		o.tokens = &tokenSource{lifetime: lifetime, fetch: (&tokenEndpoint{OAuth2: s.OAuth2, pool: o.tokenClient}).fetch}
	}
	return o
}

func (o *origin) retire() {
	o.client.retire()
	if o.tokenClient != nil {
		o.tokenClient.retire()
	}
}

func systemRoots() *x509.CertPool {
	if roots, err := x509.SystemCertPool(); err == nil {
		return roots
	}
	return x509.NewCertPool()
}

// newPool adds the credential's CA, if it has one, to roots.
func newPool(plain *outbound.Client, s *credentials.Settings, roots func() *x509.CertPool) *pool {
	if s.CA == "" && s.ClientCertificate == nil {
		return &pool{client: plain}
	}
	config := &tls.Config{}
	if s.CA != "" {
		config.RootCAs = roots()
		config.RootCAs.AppendCertsFromPEM([]byte(s.CA))
	}
	if s.ClientCertificate != nil {
		// Config.Certificates would be withheld in silence from a server that names other issuers.
		pair, err := s.ClientCertificate.Pair()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, err }
	}
	return &pool{client: plain.WithTLS(config), isOwn: true}
}

func (p *pool) send(ctx context.Context, r outbound.Request) outbound.Result {
	result := p.client.Send(ctx, r)
	if p.retired.Load() { // this request's connection was not idle then
		p.client.Close()
	}
	return result
}

func (p *pool) retire() {
	if p.isOwn {
		p.retired.Store(true)
		p.client.Close()
	}
}
