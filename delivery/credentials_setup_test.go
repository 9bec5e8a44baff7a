package delivery_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/testkit/pki"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	apiKey       = "fixed/key+0123456789"
	clientSecret = "client secret&9876"
	// peerHeader is where a tlsServer notes the subject of the client's certificate.
	peerHeader = "Test-Peer"
)

var fixedKey = map[string]string{"X-Api-Key": apiKey}

func saveCredential(c *rig.Client, name string, settings credentials.Settings) {
	body, _ := json.Marshal(settings)
	c.Do("PUT", "/v1/credentials/"+name, nil, string(body)).OK()
}

func clientCertificate(t *testing.T, ca *pki.Identity, name string) *credentials.ClientCertificate {
	identity := ca.Issue(t, name, time.Now().Add(time.Hour))
	return &credentials.ClientCertificate{Certificate: identity.Certificate, Key: identity.Key}
}

// tlsServer has a certificate from a private CA, and demands one from that CA.
type tlsServer struct {
	*httptest.Server
	requests chan http.Header
	open     atomic.Int64
}

func newTLSServer(t *testing.T, ca *pki.Identity, overHTTP2 bool, answer http.HandlerFunc) *tlsServer {
	s := unstartedTLSServer(t, ca, overHTTP2, answer)
	s.StartTLS()
	return s
}

func unstartedTLSServer(t *testing.T, ca *pki.Identity, overHTTP2 bool, answer http.HandlerFunc) *tlsServer {
	s := &tlsServer{requests: make(chan http.Header, 100)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.TLS != nil {
			request.Header.Set(peerHeader, request.TLS.PeerCertificates[0].Subject.CommonName)
		}
		s.requests <- request.Header
		answer(w, request)
	}))
	pair, err := clientCertificate(t, ca, "server").Pair()
	require.NoError(t, err)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	s.TLS.ClientCAs.AppendCertsFromPEM([]byte(ca.Certificate))
	s.EnableHTTP2, s.Config.ErrorLog = overHTTP2, log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	t.Cleanup(s.Close)
	return s
}

func (s *tlsServer) next(t *testing.T) http.Header {
	t.Helper()
	rig.Await(t, "a request over TLS", func() bool { return len(s.requests) > 0 })
	return <-s.requests
}

// issueTokens answers a client that proves itself with access-token-1, and so on.
func issueTokens(expiresIn any) http.HandlerFunc {
	var issued atomic.Int64
	return func(w http.ResponseWriter, request *http.Request) {
		if id, secret, _ := request.BasicAuth(); id != "shop" || secret != "client+secret%269876" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(rig.Object{"access_token": fmt.Sprint("access-token-", issued.Add(1)), "token_type": "bearer", "expires_in": expiresIn})
	}
}

func oauth2At(tokenURL string) *credentials.OAuth2 {
	return &credentials.OAuth2{TokenURL: tokenURL, ClientID: "shop", ClientSecret: clientSecret, Scopes: []string{"read", "write"}}
}

// awaitFailure returns an app's only dead letter, as text.
func awaitFailure(c *rig.Client) string {
	return fmt.Sprint(c.AwaitDeadLetters(1)[0])
}

// newUpgradingServer is a tlsServer that also takes plain HTTP on its port, and redirects that to https.
func newUpgradingServer(t *testing.T, ca *pki.Identity) *tlsServer {
	s := unstartedTLSServer(t, ca, false, func(w http.ResponseWriter, request *http.Request) {
		if request.TLS == nil {
			http.Redirect(w, request, "https://"+request.Host, http.StatusPermanentRedirect)
		}
	})
	s.Listener = eitherListener{s.Listener, s.TLS}
	s.Start()
	s.URL = "https://" + s.Listener.Addr().String()
	return s
}

// eitherListener tells TLS from plain HTTP by a connection's first byte.
type eitherListener struct {
	net.Listener
	config *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	const handshakeRecord = 0x16
	peeked := peekedConn{conn, bufio.NewReader(conn)}
	if first, err := peeked.reader.Peek(1); err == nil && first[0] == handshakeRecord {
		return tls.Server(peeked, l.config), nil
	}
	return peeked, nil
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
