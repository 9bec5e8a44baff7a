package credentials

import (
	"maps"
	"slices"
	"time"
)

// Limits on an app's credentials.
const (
	MaxCredentials = 200
	MaxHeaders     = 32
	// MaxBytes bounds one credential as it is stored.
	MaxBytes = 64 << 10
)

// Settings are what a caller gives. The secrets among them are the certificate's key,
// the client secret and the headers' values. One that is left empty keeps its stored
// value, as long as the origin and the token URL stay as they are.
type Settings struct {
	Origin string `json:"origin" msgpack:"o"`
	// CA is PEM. The origin's certificate must then come from it, and from no public one.
	CA                string             `json:"ca,omitempty" msgpack:"ca,omitempty"`
	ClientCertificate *ClientCertificate `json:"clientCertificate,omitempty" msgpack:"cc,omitempty"`
	OAuth2            *OAuth2            `json:"oauth2,omitempty" msgpack:"oa,omitempty"`
	Headers           map[string]string  `json:"headers,omitempty" msgpack:"h,omitempty"`
}

// ClientCertificate is a chain, leaf first, and its key, both in PEM.
type ClientCertificate struct {
	Certificate string `json:"certificate" msgpack:"c"`
	Key         string `json:"key,omitempty" msgpack:"k"`
}

// OAuth2 is a client that gets tokens by the client credentials grant.
type OAuth2 struct {
	TokenURL     string   `json:"tokenUrl" msgpack:"u"`
	ClientID     string   `json:"clientId" msgpack:"i"`
	ClientSecret string   `json:"clientSecret,omitempty" msgpack:"s"`
	Scopes       []string `json:"scopes,omitempty" msgpack:"sc,omitempty"`
}

// Credential is what the store and exports hold. A caller is only ever given its Summary.
type Credential struct {
	Name     string   `msgpack:"n"`
	Settings Settings `msgpack:"s"`
	// Revision is different after every write.
	Revision  string    `msgpack:"r"`
	CreatedAt time.Time `msgpack:"c"`
	UpdatedAt time.Time `msgpack:"u"`
}

// Summary is a credential without its secrets.
type Summary struct {
	Name, Origin string
	// CA and ClientCertificate are nil if the credential has none.
	CA, ClientCertificate *Certificates
	// OAuth2 has no ClientSecret.
	OAuth2               *OAuth2
	HeaderNames          []string
	CreatedAt, UpdatedAt time.Time
}

// Certificates are one or more certificates, which are public.
type Certificates struct {
	PEM string
	// Subject and ExpiresAt are the first one's.
	Subject   string
	ExpiresAt time.Time
}

func (c *Credential) summary() *Summary {
	s := &c.Settings
	summary := &Summary{
		Name: c.Name, Origin: s.Origin, CA: describe(s.CA), HeaderNames: slices.Sorted(maps.Keys(s.Headers)),
		CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt,
	}
	if s.ClientCertificate != nil {
		summary.ClientCertificate = describe(s.ClientCertificate.Certificate)
	}
	if s.OAuth2 != nil {
		summary.OAuth2 = &OAuth2{TokenURL: s.OAuth2.TokenURL, ClientID: s.OAuth2.ClientID, Scopes: s.OAuth2.Scopes}
	}
	return summary
}

func describe(text string) *Certificates {
	certificates, err := parseCertificates(text)
	if err != nil {
		return nil
	}
	return &Certificates{PEM: text, Subject: certificates[0].Subject.String(), ExpiresAt: certificates[0].NotAfter}
}
