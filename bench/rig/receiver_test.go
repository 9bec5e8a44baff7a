package rig

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/signing"
)

func TestReceiverJudgesDeliveries(t *testing.T) {
	t.Parallel()
	type delivery struct{ body, key string }
	first, second := delivery{"0000000000", keys.Current}, delivery{"0000000001", keys.Current}

	for name, test := range map[string]struct {
		deliveries []delivery
		fault      string
	}{
		"each once":  {[]delivery{second, first}, ""},
		"duplicate":  {[]delivery{first, first}, "twice"},
		"unexpected": {[]delivery{{"0000000002", keys.Current}}, "before it was due"},
		"unsigned":   {[]delivery{{second.body, ""}}, "unsigned"},
		"wrong key":  {[]delivery{{first.body, signing.NewKey()}}, "neither signing key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := NewReceiver()
			require.NoError(t, err)
			defer r.Close()
			r.expect(0, 2)

			url := r.origin + "/hook"
			for _, d := range test.deliveries {
				request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(d.body))
				require.NoError(t, err)
				if signature, err := signing.Sign(d.key, url, []byte(d.body), time.Now()); err == nil {
					request.Header.Set(signing.Header, signature)
				}
				if response, err := http.DefaultClient.Do(request); err == nil {
					response.Body.Close()
				}
			}

			arrived, err := r.await(t.Context())
			if test.fault != "" {
				require.ErrorContains(t, err, test.fault)
				return
			}
			require.NoError(t, err)
			require.True(t, arrived[1].Before(arrived[0]))
		})
	}
}

func TestSecureReceiverTakesOnlySignedHTTP2(t *testing.T) {
	t.Parallel()
	certificate, err := makeCertificate(filepath.Join(t.TempDir(), certificateFile))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)

	for name, test := range map[string]struct {
		http2      bool
		key, fault string
	}{
		"HTTP/2":    {true, keys.Current, ""},
		"HTTP/1.1":  {false, keys.Current, "over HTTP/1.1"},
		"wrong key": {true, signing.NewKey(), "neither signing key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := newSecureReceiver(certificate)
			require.NoError(t, err)
			defer r.Close()
			r.expect(0, 1)

			url, body := r.origin+"/hook", "0000000000"
			signature, err := signing.Sign(test.key, url, []byte(body), time.Now())
			require.NoError(t, err)
			request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
			require.NoError(t, err)
			request.Header.Set(signing.Header, signature)
			transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: test.http2}
			if response, err := transport.RoundTrip(request); err == nil {
				response.Body.Close()
			}

			if _, err = r.await(t.Context()); test.fault != "" {
				require.ErrorContains(t, err, test.fault)
				return
			}
			require.NoError(t, err)
			require.Equal(t, 1, r.Connections())
		})
	}
}
