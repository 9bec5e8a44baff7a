package native_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/pki"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const billing = "https://billing.example"

func putCredential(r *rig.Rig, name string, settings credentials.Settings) *rig.Reply {
	body, _ := json.Marshal(settings)
	return r.Do("PUT", "/v1/credentials/"+name, nil, string(body))
}

func storedCredentials(t *testing.T, r *rig.Rig) *credentials.Set {
	set, err := credentials.Load(t.Context(), r.App)
	require.NoError(t, err)
	return set
}

func TestACredentialIsReadBackWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	r, ca, expiry := rig.New(t), pki.NewCA(t), time.Now().Add(time.Hour).Truncate(time.Second)
	client := ca.Issue(t, "shop", expiry)
	asSaved := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", " \r\n  ") }
	combined := asSaved(client.Key) + asSaved(client.Certificate)

	saved := putCredential(r, "billing", credentials.Settings{
		Origin: " HTTPS://Billing.Example:443/ ", CA: asSaved(ca.Certificate + ca.Key),
		ClientCertificate: &credentials.ClientCertificate{Certificate: combined, Key: combined},
		OAuth2:            &credentials.OAuth2{TokenURL: billing + "/token", ClientID: "shop", ClientSecret: "hunter2", Scopes: []string{"a b", " c"}},
		Headers:           map[string]string{" x-api-key": "hunter2\n"},
	}).Object()

	assert.Equal(t, billing, saved["origin"])
	assert.Equal(t, rig.Object{"certificate": client.Certificate, "subject": "CN=shop", "expiresAt": float64(expiry.UnixMilli())}, saved["clientCertificate"])
	assert.Equal(t, ca.Certificate, saved["ca"].(rig.Object)["certificate"])
	assert.Equal(t, rig.Object{"tokenUrl": billing + "/token", "clientId": "shop", "scopes": []any{"a", "b", "c"}}, saved["oauth2"])
	assert.Equal(t, []any{"X-Api-Key"}, saved["headerNames"])
	assert.NotRegexp(t, "hunter2|PRIVATE", fmt.Sprint(saved))
	assert.Equal(t, saved, r.Get("/v1/credentials/billing").Object())
	assert.Equal(t, []rig.Object{saved}, r.Get("/v1/credentials").Items("credentials"))

	putCredential(r, "other", credentials.Settings{Origin: billing + ":443", CA: ca.Certificate}).Refused(409, "billing has the origin")

	t.Run("an export has the secrets", func(t *testing.T) {
		restored := fixture.New(t)
		restored.ImportAll((&fixture.Fixture{T: t, App: r.App}).ExportAll(func() {}))
		set, err := credentials.Load(t.Context(), restored.App)
		require.NoError(t, err)
		require.Len(t, set.Credentials, 1)
		assert.Equal(t, storedCredentials(t, r).Credentials[0].Settings, set.Credentials[0].Settings)
		assert.Equal(t, "hunter2", set.Credentials[0].Settings.Headers["X-Api-Key"])
		assert.NotEmpty(t, set.Version)
	})

	r.Delete("/v1/credentials/billing").OK()
	r.Get("/v1/credentials/billing").Refused(404, "credential billing not found")
	assert.Empty(t, storedCredentials(t, r).Version, "claims carry nothing for an app without credentials")
}

func TestKeptSecretsGoNowhereNew(t *testing.T) {
	t.Parallel()
	r, client := rig.New(t), pki.NewCA(t).Issue(t, "shop", time.Now().Add(time.Hour))
	settings := func(origin, tokenURL, key, clientSecret, header string) credentials.Settings {
		return credentials.Settings{
			Origin: origin, ClientCertificate: &credentials.ClientCertificate{Certificate: client.Certificate, Key: key},
			OAuth2: &credentials.OAuth2{TokenURL: tokenURL, ClientID: "shop", ClientSecret: clientSecret}, Headers: map[string]string{"X-Key": header},
		}
	}
	whole := settings(billing, billing+"/token", client.Key, "one", "two")
	putCredential(r, "c", whole).OK()

	putCredential(r, "c", settings(billing+":443/", billing+"/token", "", "", "")).OK()
	for _, moved := range [][2]string{{"https://other.example", billing + "/token"}, {billing, billing + "/elsewhere"}} {
		putCredential(r, "c", settings(moved[0], moved[1], "", "x", "x")).Refused(400, "clientCertificate.key: give it again")
		putCredential(r, "c", settings(moved[0], moved[1], client.Key, "", "x")).Refused(400, "oauth2.clientSecret: give it again")
		putCredential(r, "c", settings(moved[0], moved[1], client.Key, "x", "")).Refused(400, "X-Key: give it again")
	}
	assert.Equal(t, whole, storedCredentials(t, r).Credentials[0].Settings)
}

func TestABadCredentialIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	r, ca := rig.New(t), pki.NewCA(t)
	client, expired := ca.Issue(t, "shop", time.Now().Add(time.Hour)), ca.Issue(t, "shop", time.Now().Add(-time.Hour))
	type settings = credentials.Settings
	pair := func(certificate, key string) settings {
		return settings{Origin: billing, ClientCertificate: &credentials.ClientCertificate{Certificate: certificate, Key: key}}
	}
	header := func(name, value string) settings {
		return settings{Origin: billing, Headers: map[string]string{name: value}}
	}
	oauth2 := func(tokenURL string) *credentials.OAuth2 {
		return &credentials.OAuth2{TokenURL: tokenURL, ClientID: "shop", ClientSecret: "hunter2"}
	}

	for cause, bad := range map[string]settings{
		"at least one of":                  {Origin: billing},
		"origin: the URL must start with":  {Origin: "billing.example", CA: ca.Certificate},
		"no path or query":                 {Origin: billing + "/api", CA: ca.Certificate},
		"a user name or a password":        {Origin: "https://me:hunter2@billing.example", CA: ca.Certificate},
		"starts with https://":             {Origin: "http://billing.example", CA: ca.Certificate},
		"ca: it is not PEM":                {Origin: billing, CA: "/etc/ssl/ca.pem"},
		"ca: the PEM is damaged":           {Origin: billing, CA: ca.Certificate + client.Certificate[:200]},
		"ca: the PEM holds no CERTIFICATE": {Origin: billing, CA: ca.Key},
		"ca: certificate 1":                {Origin: billing, CA: strings.ReplaceAll(ca.Key, "PRIVATE KEY", "CERTIFICATE")},
		"does not match":                   pair(client.Certificate, ca.Key),
		"key: it is required":              pair(client.Certificate, ""),
		"holds no PRIVATE KEY":             pair(client.Certificate, client.Certificate),
		"it expired at":                    pair(expired.Certificate, expired.Key),
		"the key is encrypted":             pair(client.Certificate, strings.ReplaceAll(client.Key, "PRIVATE", "ENCRYPTED PRIVATE")),
		"decrypt it first":                 pair(client.Certificate, strings.Replace(client.Key, "\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1)),
		"a line break":                     header("X-Key", "hunter2\r\nX-Other: 1"),
		"a space or a colon":               header("X-Key: hunter2", "1"),
		"Upstash-Signature belongs":        header("upstash-signature", "1"),
		"Host belongs":                     header("host", "other.example"),
		"given twice":                      {Origin: billing, Headers: map[string]string{"x-key": "1", "X-Key": "2"}},
		"oauth2.tokenUrl: ":                {Origin: billing, OAuth2: oauth2("http://[::1]:1/token")}, // which the guard refuses
		"oauth2 sets Authorization":        {Origin: billing, OAuth2: oauth2(billing), Headers: map[string]string{"authorization": "hunter2"}},
	} {
		reply := putCredential(r, "c", bad)
		reply.Refused(400, cause)
		assert.NotContains(t, string(reply.Body), "hunter2")
	}
	putCredential(r, "c", settings{Origin: billing, CA: strings.Repeat(ca.Certificate, 200)}).Refused(413, "above the limit")
	assert.Empty(t, r.Get("/v1/credentials").Items("credentials"))
}
