package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// TLSRedis is a private server that speaks only TLS, and asks for a password.
type TLSRedis struct {
	*Redis
	Password string
	// CertFile holds its self-signed certificate, for SSL_CERT_FILE.
	CertFile string
}

// StartTLSRedis starts a server with a certificate and a password of its own.
func StartTLSRedis(t testing.TB) *TLSRedis {
	t.Helper()
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	roots, password := writeCertificate(t, certFile, keyFile), rand.Text()

	server := startPrivate(t, &process{dir: dir, role: tlsServer, args: []string{
		"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no", "--requirepass", password,
	}}, &redis.Options{Password: password, TLSConfig: &tls.Config{RootCAs: roots}})
	return &TLSRedis{Redis: server, Password: password, CertFile: certFile}
}

// URL returns the server's rediss:// URL, with the password.
func (r *TLSRedis) URL() string { return "rediss://:" + r.Password + "@" + r.Addr() }

// writeCertificate returns a pool that trusts what it wrote.
func writeCertificate(t testing.TB, certFile, keyFile string) *x509.CertPool {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "duepost test store"},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	require.NoError(t, os.WriteFile(certFile, certPEM, 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))

	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certPEM))
	return roots
}
