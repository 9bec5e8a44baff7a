package credentials

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

var (
	// reservedHeader matches those that say where a message goes, how to read it and who sent it.
	reservedHeader = regexp.MustCompile(`^(Host|Content-(Type|Encoding)|Webhook-(Id|Timestamp|Signature)|(Upstash|Duepost)-.*)$`)

	errRequired = errors.New("it is required")
	errNotKept  = errors.New("give it again: no secret is kept when the origin or the token URL changes")
)

// checker puts settings in their stored form, and fills in the secrets that they leave out.
type checker struct {
	caller *apps.Caller
	now    time.Time
	stored Settings
	// isMoved means that the stored secrets would go where they have not gone before.
	isMoved bool
}

func (c checker) check(given Settings) (s Settings, err error) {
	if s.Origin, err = c.origin(given.Origin); err != nil {
		return s, apps.InvalidField("origin", err)
	}
	var tokenURL string
	if given.OAuth2 != nil {
		if tokenURL, err = c.tokenURL(given.OAuth2.TokenURL); err != nil {
			return s, apps.InvalidField("oauth2.tokenUrl", err)
		}
	}
	c.isMoved = s.Origin != c.stored.Origin || tokenURL != "" && tokenURL != cmp.Or(c.stored.OAuth2, &OAuth2{}).TokenURL

	if strings.TrimSpace(given.CA) != "" {
		if s.CA, err = cleanCertificates(given.CA); err != nil {
			return s, apps.InvalidField("ca", err)
		}
	}
	if s.ClientCertificate, err = c.clientCertificate(given.ClientCertificate); err != nil {
		return s, err
	}
	if s.OAuth2, err = c.oauth2(given.OAuth2, tokenURL); err != nil {
		return s, err
	}
	if s.Headers, err = c.headers(given.Headers); err != nil {
		return s, apps.InvalidField("headers", err)
	}

	isHTTPS := func(url string) bool { return strings.HasPrefix(strings.ToLower(url), "https:") }
	switch hasTLS := s.CA != "" || s.ClientCertificate != nil; {
	case !hasTLS && s.OAuth2 == nil && len(s.Headers) == 0:
		return s, apps.Errorf(apps.Invalid, "give at least one of ca, clientCertificate, oauth2 and headers")
	case hasTLS && !isHTTPS(s.Origin) && !isHTTPS(tokenURL):
		return s, apps.InvalidField("origin", errors.New("a CA or a client certificate needs an origin that starts with https://"))
	case s.OAuth2 != nil && s.Headers["Authorization"] != "":
		return s, apps.InvalidField("headers", errors.New("oauth2 sets Authorization, so it cannot be a fixed header too"))
	}
	return s, nil
}

// secret returns the one that was given, or else the one that is stored.
func (c checker) secret(given, stored string) (string, error) {
	switch given = strings.TrimSpace(given); {
	case given != "":
		return given, nil
	case stored == "":
		return "", errRequired
	case c.isMoved:
		return "", errNotKept
	}
	return stored, nil
}

func (c checker) url(text string) (destination.URL, error) {
	url, err := destination.Parse(text)
	if err != nil {
		return url, err
	} else if url.Wire().User != nil {
		return url, errors.New("it cannot hold a user name or a password")
	}
	return url, c.caller.Guard.CheckHost(url.Host)
}

// origin returns it as a browser spells it: in lower case, without a default port.
func (c checker) origin(text string) (string, error) {
	url, err := c.url(text)
	switch {
	case err != nil:
		return "", err
	case url.Path != "/" || strings.Contains(url.Text, "?"):
		return "", errors.New("it is a scheme, a host and a port, with no path or query: the credential serves every URL there")
	case strings.HasPrefix(url.Origin, "https:"):
		return strings.TrimSuffix(url.Origin, ":443"), nil
	}
	return strings.TrimSuffix(url.Origin, ":80"), nil
}

func (c checker) tokenURL(text string) (string, error) {
	url, err := c.url(text)
	return url.Text, cmp.Or(err, c.caller.RefuseTokenIn(text))
}

func (c checker) clientCertificate(given *ClientCertificate) (*ClientCertificate, error) {
	if given == nil {
		return nil, nil
	}
	const certificateField, keyField = "clientCertificate.certificate", "clientCertificate.key"
	chain, err := cleanCertificates(given.Certificate)
	if err != nil {
		return nil, apps.InvalidField(certificateField, err)
	}
	if expiry := describe(chain).ExpiresAt; expiry.Before(c.now) {
		return nil, apps.InvalidField(certificateField, fmt.Errorf("it expired at %s", expiry.Format(time.RFC3339)))
	}
	key, err := c.secret(given.Key, cmp.Or(c.stored.ClientCertificate, &ClientCertificate{}).Key)
	if err == nil {
		key, err = cleanKey(key)
	}
	if err != nil {
		return nil, apps.InvalidField(keyField, err)
	}
	clean := &ClientCertificate{Certificate: chain, Key: key}
	if _, err := clean.Pair(); err != nil {
		return nil, apps.InvalidField(keyField, fmt.Errorf("it cannot be used with the first certificate: %s", strings.TrimPrefix(err.Error(), "tls: ")))
	}
	return clean, nil
}

func (c checker) oauth2(given *OAuth2, tokenURL string) (_ *OAuth2, err error) {
	if given == nil {
		return nil, nil
	}
	clean := &OAuth2{TokenURL: tokenURL, ClientID: strings.TrimSpace(given.ClientID), Scopes: strings.Fields(strings.Join(given.Scopes, " "))}
	if clean.ClientID == "" {
		return nil, apps.InvalidField("oauth2.clientId", errRequired)
	}
	clean.ClientSecret, err = c.secret(given.ClientSecret, cmp.Or(c.stored.OAuth2, &OAuth2{}).ClientSecret)
	return clean, apps.InvalidField("oauth2.clientSecret", err)
}

func (c checker) headers(given map[string]string) (map[string]string, error) {
	if len(given) > MaxHeaders {
		return nil, fmt.Errorf("there are %d, above the limit of %d", len(given), MaxHeaders)
	}
	clean, header := map[string]string{}, http.Header{}
	for _, written := range slices.Sorted(maps.Keys(given)) {
		name := http.CanonicalHeaderKey(strings.TrimSpace(written))
		if message.CheckHeader(http.Header{name: nil}) != nil { // not quoted, as it may be a whole "Name: secret"
			return nil, errors.New("a name is empty, or has a character such as a space or a colon")
		}
		value, err := c.secret(given[written], c.stored.Headers[name])
		switch {
		case message.IsConnectionHeader(name) || reservedHeader.MatchString(name):
			return nil, fmt.Errorf("%.60s belongs to the message or its connection, and cannot be fixed", name)
		case clean[name] != "":
			return nil, fmt.Errorf("%.60s is given twice", name)
		case err != nil:
			return nil, fmt.Errorf("the value of %.60s: %w", name, err)
		}
		clean[name], header[name] = value, []string{value}
	}
	return clean, message.CheckHeader(header)
}
