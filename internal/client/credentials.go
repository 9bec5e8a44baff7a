package client

import (
	"context"
	"encoding/json"
	"net/http"
)

const credentialPath = "/v1/credentials/%s"

// CredentialSpec is what is saved of a credential. A secret that is empty keeps its stored value.
type CredentialSpec struct {
	Origin            string            `json:"origin"`
	CA                string            `json:"ca,omitempty"`
	ClientCertificate KeyPair           `json:"clientCertificate,omitzero"`
	OAuth2            OAuth2            `json:"oauth2,omitzero"`
	Headers           map[string]string `json:"headers,omitempty"`
}

// KeyPair is a chain and its key, both in PEM.
type KeyPair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key,omitempty"`
}

// OAuth2 is a client that gets tokens by the client credentials grant.
type OAuth2 struct {
	TokenURL     string   `json:"tokenUrl"`
	ClientID     string   `json:"clientId"`
	ClientSecret string   `json:"clientSecret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
}

// Credential is what deliveries to an origin present, without the secrets. A part that it lacks is zero.
type Credential struct {
	Name, Origin          string
	CA, ClientCertificate struct {
		Certificate string
		ExpiresAt   int64
	}
	OAuth2      OAuth2
	HeaderNames []string

	// Raw is the credential as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (c *Credential) UnmarshalJSON(data []byte) error {
	type fields Credential
	return decodeKeeping(data, (*fields)(c), &c.Raw)
}

// Spec returns what would save the credential as it is.
func (c *Credential) Spec() CredentialSpec {
	headers := map[string]string{}
	for _, name := range c.HeaderNames {
		headers[name] = ""
	}
	return CredentialSpec{c.Origin, c.CA.Certificate, KeyPair{Certificate: c.ClientCertificate.Certificate}, c.OAuth2, headers}
}

// Credentials returns every credential, by name.
func (c *Client) Credentials(ctx context.Context) ([]Credential, error) {
	var list struct{ Credentials []Credential }
	err := c.call(ctx, http.MethodGet, "/v1/credentials", nil, &list)
	return list.Credentials, err
}

// Credential returns one credential.
func (c *Client) Credential(ctx context.Context, name string) (credential Credential, err error) {
	err = c.callNamed(ctx, http.MethodGet, credentialPath, name, nil, &credential)
	return credential, err
}

// PutCredential creates a credential or replaces it.
func (c *Client) PutCredential(ctx context.Context, name string, spec CredentialSpec) (credential Credential, err error) {
	err = c.callNamed(ctx, http.MethodPut, credentialPath, name, spec, &credential)
	return credential, err
}

// DeleteCredential removes a credential, if it exists.
func (c *Client) DeleteCredential(ctx context.Context, name string) error {
	return c.callNamed(ctx, http.MethodDelete, credentialPath, name, nil, nil)
}
