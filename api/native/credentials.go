package native

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/queue"
)

type credentialJSON struct {
	Name              string              `json:"name"`
	Origin            string              `json:"origin"`
	CA                *certificatesJSON   `json:"ca,omitempty"`
	ClientCertificate *certificatesJSON   `json:"clientCertificate,omitempty"`
	OAuth2            *credentials.OAuth2 `json:"oauth2,omitempty"`
	HeaderNames       []string            `json:"headerNames"`
	CreatedAt         int64               `json:"createdAt"`
	UpdatedAt         int64               `json:"updatedAt"`
}

type certificatesJSON struct {
	Certificate string `json:"certificate"`
	Subject     string `json:"subject"`
	ExpiresAt   int64  `json:"expiresAt"`
}

func renderCredential(_ *route.Call, s *credentials.Summary) (credentialJSON, error) {
	return credentialJSON{
		Name: s.Name, Origin: s.Origin, CA: renderCertificates(s.CA), ClientCertificate: renderCertificates(s.ClientCertificate),
		OAuth2: s.OAuth2, HeaderNames: append([]string{}, s.HeaderNames...), // never null
		CreatedAt: s.CreatedAt.UnixMilli(), UpdatedAt: s.UpdatedAt.UnixMilli(),
	}, nil
}

func renderCertificates(c *credentials.Certificates) *certificatesJSON {
	if c == nil {
		return nil
	}
	return &certificatesJSON{Certificate: c.PEM, Subject: c.Subject, ExpiresAt: c.ExpiresAt.UnixMilli()}
}

func listCredentials(c *route.Call) error {
	summaries, err := credentials.List(c.Ctx(), c.Caller)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "credentials", queue.Page[*credentials.Summary]{Items: summaries}, renderCredential)
}

func getCredential(c *route.Call) error {
	summary, err := credentials.Get(c.Ctx(), c.Caller, c.Param("credential"))
	return route.One(c, summary, err, renderCredential)
}

func putCredential(c *route.Call) error {
	var settings credentials.Settings
	if err := c.BindBody(&settings); err != nil {
		return err
	}
	summary, err := credentials.Put(c.Ctx(), c.Caller, c.Param("credential"), settings)
	return route.One(c, summary, err, renderCredential)
}

func deleteCredential(c *route.Call) error {
	return c.Done(credentials.Delete(c.Ctx(), c.Caller, c.Param("credential")))
}
