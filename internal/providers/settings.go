package providers

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// Limits on a source's settings.
const (
	MaxSecrets      = 5
	MaxSettingBytes = 1024 // of a secret, the verify token, or a field of HMAC
)

// Settings are what a source holds for its provider.
type Settings struct {
	Secrets     []string // any one may match
	VerifyToken string
	HMAC        *HMAC
}

// HMAC says how a signature is made, and where it is sent.
type HMAC struct {
	Header    string `json:"header" msgpack:"h"`
	Algorithm string `json:"algorithm" msgpack:"a"`
	Encoding  string `json:"encoding" msgpack:"e"`
	Prefix    string `json:"prefix,omitempty" msgpack:"p,omitempty"`
}

// Clean returns the settings without what pasting adds: blank secrets, and the space around each value.
func (s Settings) Clean() Settings {
	clean := Settings{VerifyToken: trim(s.VerifyToken)}
	for _, secret := range s.Secrets {
		if secret = trim(secret); secret != "" {
			clean.Secrets = append(clean.Secrets, secret)
		}
	}
	if h := s.HMAC; h != nil {
		clean.HMAC = &HMAC{
			Header:    trim(h.Header),
			Algorithm: strings.ReplaceAll(strings.ToLower(trim(h.Algorithm)), "-", ""),
			Encoding:  strings.ToLower(trim(h.Encoding)),
			Prefix:    trim(h.Prefix),
		}
	}
	return clean
}

// trim also drops invisible marks, such as a file's byte order mark.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// Check says what is wrong with the settings for this provider. Its error holds no secret.
func (p Provider) Check(settings Settings) error {
	s := settings.Clean()
	switch {
	case !p.TakesSecrets() && len(s.Secrets) > 0:
		return fmt.Errorf("the provider %s verifies nothing, so it takes no secrets", p.Name)
	case p.TakesSecrets() && len(s.Secrets) == 0:
		return fmt.Errorf("the provider %s needs at least one secret in secrets", p.Name)
	case len(s.Secrets) > MaxSecrets:
		return fmt.Errorf("a source has at most %d secrets", MaxSecrets)
	case !p.TakesVerifyToken && s.VerifyToken != "":
		return fmt.Errorf("the provider %s takes no verifyToken", p.Name)
	case len(s.VerifyToken) > MaxSettingBytes:
		return fmt.Errorf("verifyToken is longer than %d bytes", MaxSettingBytes)
	case !p.TakesHMAC && s.HMAC != nil:
		return fmt.Errorf("the provider %s has its own signature, so it takes no hmac", p.Name)
	}
	for i, secret := range s.Secrets {
		if err := p.checkSecret(secret); err != nil {
			return fmt.Errorf("secret %d %w", i+1, err)
		}
	}
	if p.TakesHMAC {
		return s.HMAC.check()
	}
	return nil
}

func (p Provider) checkSecret(secret string) error {
	switch {
	case len(secret) > MaxSettingBytes:
		return fmt.Errorf("is longer than %d bytes", MaxSettingBytes)
	case strings.ContainsAny(secret, "\r\n"):
		return errors.New("has more than one line: give each secret on its own")
	}
	_, err := p.keyOf(secret)
	return err
}

func (p Provider) keyOf(secret string) ([]byte, error) {
	if p.key == nil {
		return []byte(secret), nil
	}
	return p.key(secret)
}

func (h *HMAC) check() error {
	switch {
	case h == nil:
		return errors.New("the provider hmac needs hmac, with a header, an algorithm and an encoding")
	case max(len(h.Header), len(h.Prefix)) > MaxSettingBytes:
		return fmt.Errorf("hmac.header or hmac.prefix is longer than %d bytes", MaxSettingBytes)
	case !httpguts.ValidHeaderFieldName(h.Header):
		return errors.New("hmac.header must be the name of a header, such as X-Signature")
	case hashes[h.Algorithm] == nil:
		return errors.New("hmac.algorithm must be sha1, sha256 or sha512")
	case decoders[h.Encoding] == nil:
		return errors.New("hmac.encoding must be hex or base64")
	case !httpguts.ValidHeaderFieldValue(h.Prefix):
		return errors.New("hmac.prefix has a character that a header cannot hold")
	}
	return nil
}
