package console

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/credentials"
)

const (
	credentialsPath    = root + "/credentials"
	newCredentialTitle = "New credential"
)

var credentialLabels = map[string]string{
	"origin": "Origin", "ca": "CA certificates", "headers": "Headers",
	"clientCertificate.certificate": "Certificate", "clientCertificate.key": "Private key",
	"oauth2.tokenUrl": "Token URL", "oauth2.clientId": "Client id", "oauth2.clientSecret": "Client secret",
}

// credentialForm is all that the form shows, and so holds no secret.
type credentialForm struct {
	Editing                    bool
	Name, Origin               string
	CA, Certificate            string
	TokenURL, ClientID, Scopes string
	HeaderNames                []string
	// Retype has the fields whose secrets a refused form has lost.
	Retype map[string]bool
}

func listCredentials(p *page) error {
	all, err := credentials.List(p.Ctx(), p.Caller)
	if err != nil {
		return err
	}
	return p.show("credentials", "Credentials", pageOf(p, all, func(c *credentials.Summary) string { return c.Name }))
}

// expiry says how long a certificate lasts.
func expiry(at time.Time) badge {
	const soon = 30 * 24 * time.Hour
	left := time.Until(at)
	if left <= 0 {
		return badge{"Expired", "bad"}
	}
	return badge{"Expires " + relative(at), pick(left < soon, "warn", "quiet")}
}

func showCredentialForm(p *page) error {
	return p.show("credential-form", newCredentialTitle, credentialForm{})
}

func createCredential(p *page) error {
	settings, err := p.credentialSettings()
	if err == nil {
		_, err = credentials.Create(p.Ctx(), p.Caller, p.field("name"), settings)
	}
	if err != nil {
		return p.showAgain("credential-form", newCredentialTitle, p.refusedCredential(settings), relabelled(err, credentialLabels))
	}
	return p.finish(credentialsPath, "The credential is added.", nil)
}

func showCredential(p *page) error {
	c, err := credentials.Get(p.Ctx(), p.Caller, p.Param("name"))
	if err != nil {
		return err
	}
	form := credentialForm{Editing: true, Origin: c.Origin, HeaderNames: c.HeaderNames}
	if c.CA != nil {
		form.CA = c.CA.PEM
	}
	if c.ClientCertificate != nil {
		form.Certificate = c.ClientCertificate.PEM
	}
	if o := c.OAuth2; o != nil {
		form.TokenURL, form.ClientID, form.Scopes = o.TokenURL, o.ClientID, strings.Join(o.Scopes, " ")
	}
	return p.show("credential-form", "Replace "+c.Name, form)
}

func replaceCredential(p *page) error {
	name := p.Param("name")
	if _, err := credentials.Get(p.Ctx(), p.Caller, name); err != nil {
		return err
	}
	settings, err := p.credentialSettings()
	if err == nil {
		_, err = credentials.Put(p.Ctx(), p.Caller, name, settings)
	}
	if err != nil {
		form := p.refusedCredential(settings)
		form.Editing = true
		return p.showAgain("credential-form", "Replace "+name, form, relabelled(err, credentialLabels))
	}
	return p.finish(credentialsPath, "The credential is saved. It applies from the next attempt.", nil)
}

func (p *page) credentialSettings() (credentials.Settings, error) {
	s := credentials.Settings{Origin: p.field("origin"), CA: p.field("ca"), Headers: map[string]string{}}
	if certificate := (credentials.ClientCertificate{Certificate: p.field("certificate"), Key: p.field("key")}); certificate != (credentials.ClientCertificate{}) {
		s.ClientCertificate = &certificate
	}
	client := credentials.OAuth2{
		TokenURL: p.field("token-url"), ClientID: p.field("client-id"), ClientSecret: p.field("client-secret"), Scopes: strings.Fields(p.field("scopes")),
	}
	if client.TokenURL+client.ClientID+client.ClientSecret != "" || len(client.Scopes) > 0 {
		s.OAuth2 = &client
	}
	header, err := parseHeaders(p.field("headers"))
	for name, values := range header {
		if s.Headers[name] = values[0]; len(values) > 1 {
			err = errors.New("give each name once")
		}
	}
	return s, apps.InvalidField("headers", err)
}

// refusedCredential is the form as it was filled in, without its secrets.
func (p *page) refusedCredential(settings credentials.Settings) credentialForm {
	retype := map[string]bool{"key": p.field("key") != "", "client-secret": p.field("client-secret") != "", "headers": len(settings.Headers) == 0 && p.field("headers") != ""}
	for _, value := range settings.Headers {
		retype["headers"] = retype["headers"] || value != ""
	}
	certificates := func(name string) string { // one file often holds a certificate and its key
		retype[name] = strings.Contains(p.field(name), "PRIVATE KEY")
		return pick(retype[name], "", p.field(name))
	}
	return credentialForm{
		Name: p.field("name"), Origin: p.field("origin"), CA: certificates("ca"), Certificate: certificates("certificate"),
		TokenURL: p.field("token-url"), ClientID: p.field("client-id"), Scopes: p.field("scopes"),
		HeaderNames: slices.Sorted(maps.Keys(settings.Headers)), Retype: retype,
	}
}
