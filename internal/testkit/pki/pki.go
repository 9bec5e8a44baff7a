// Package pki makes private CAs and their certificates for tests.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Identity is a certificate for 127.0.0.1 and *.pki.test, and its key, in PEM.
type Identity struct {
	Certificate, Key string

	parsed *x509.Certificate
	key    *ecdsa.PrivateKey
}

// NewCA returns an identity that can issue others.
func NewCA(t testing.TB) *Identity {
	return issue(t, nil, "Test CA", time.Now().Add(24*time.Hour))
}

// Issue returns an identity for a server or a client.
func (ca *Identity) Issue(t testing.TB, name string, expiry time.Time) *Identity {
	return issue(t, ca, name, expiry)
}

func issue(t testing.TB, ca *Identity, name string, expiry time.Time) *Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	identity := &Identity{key: key, parsed: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: expiry,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"*.pki.test"}, IsCA: ca == nil, BasicConstraintsValid: true,
	}}
	if ca == nil {
		ca = identity
	}
	certificate, err := x509.CreateCertificate(rand.Reader, identity.parsed, ca.parsed, key.Public(), ca.key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	identity.Certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	identity.Key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	return identity
}
