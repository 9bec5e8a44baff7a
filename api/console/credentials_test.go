package console_test

import (
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/credentials"
)

func TestACredentialIsSavedAndItsSecretsNeverComeBack(t *testing.T) {
	r, b := open(t)
	server := httptest.NewTLSServer(nil)
	server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	const edit = "/console/credentials/billing/edit"
	stored := func() credentials.Settings {
		set, err := credentials.Load(t.Context(), r.App)
		require.NoError(t, err)
		require.Len(t, set.Credentials, 1)
		return set.Credentials[0].Settings
	}
	fields := form{
		"name": "billing", "origin": server.URL, "ca": ca, "headers": "x-key: " + secret + "\r\nX-Other: " + secret,
		"token-url": server.URL + "/token", "client-id": "shop", "client-secret": secret, "scopes": "read write",
		"certificate": "-----BEGIN PRIVATE KEY-----\r\n" + secret, "key": secret,
	}

	refused := b.post("/console/new-credential", fields)
	assert.Contains(t, refused.problem(), "Certificate: ")
	assert.Contains(t, refused.html, strings.TrimSpace(ca))
	assert.NotContains(t, refused.html, secret)

	fields["certificate"], fields["key"] = "", ""
	list := b.post("/console/new-credential", fields)
	require.Empty(t, list.problem())
	assert.Regexp(t, `(?s)Private CA.*Expires in.*OAuth2 client.*X-Key`, list.html)
	assert.Contains(t, b.post("/console/new-credential", fields).problem(), "already")

	want, opened := stored(), b.get(edit)
	assert.NotContains(t, list.html+opened.html, secret)
	require.Empty(t, b.post(edit, opened.filled(nil)).problem())
	assert.Equal(t, want, stored(), "saving the form as it opens changes nothing")

	require.Empty(t, b.post(edit, opened.filled(form{"headers": "X-Key:\r\nX-New: new"})).problem())
	assert.Equal(t, map[string]string{"X-Key": secret, "X-New": "new"}, stored().Headers)

	r.Delete("/v1/credentials/billing").OK()
	assert.Equal(t, 404, b.post(edit, fields).status)
}
