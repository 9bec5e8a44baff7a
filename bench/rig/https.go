package rig

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/duepost/duepost/signing"
)

// certificateFile is in the contender's working directory.
const certificateFile = "receiver.pem"

// makeCertificate makes one for 127.0.0.1 that signs itself, and writes it to a file without its key.
func makeCertificate(file string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now(), NotAfter: time.Now().Add(24 * time.Hour)}
	template.Subject.CommonName = "receiver"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return tls.Certificate{}, err
	}
	err = os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// UseHTTPS replaces the rig's receiver with one that speaks HTTPS, answers every
// path at once, and fails the run if a request does not come over HTTP/2.
func (r *Rig) UseHTTPS() error {
	if err := r.Receiver.fault(); err != nil {
		return err
	}
	secure, err := newSecureReceiver(r.certificate)
	if err == nil {
		r.Receiver.Close()
		r.Receiver = secure
	}
	return err
}

func newSecureReceiver(certificate tls.Certificate) (*Receiver, error) {
	r, err := listen("https")
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			if err := r.takeSecure(request); err != nil {
				r.fail(err)
			}
		}),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		ErrorLog:  log.New(io.Discard, "", 0), // a client that has dialled too often hangs up on the rest
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				r.connections.Add(1)
			}
		},
	}
	context.AfterFunc(r.ctx, func() { _ = server.Close() })
	go func() { r.fail(server.ServeTLS(r.listener, "", "")) }()
	return r, nil
}

func (r *Receiver) takeSecure(request *http.Request) error {
	if request.ProtoMajor != 2 {
		return fmt.Errorf("a request came over %s", request.Proto)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	return r.take(&wire{secondWord: []byte(request.RequestURI), signature: []byte(request.Header.Get(signing.Header)), body: body}, time.Now())
}

// Connections counts those that have been made to a receiver that speaks HTTPS.
func (r *Receiver) Connections() int {
	return int(r.connections.Load())
}
