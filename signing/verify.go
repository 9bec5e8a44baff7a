package signing

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// AnyURL in place of a URL turns the URL check off. A request signed
	// for one endpoint then passes at every other that shares its keys.
	AnyURL = "*"

	// Leeway is how far the receiver's clock may differ from the sender's.
	Leeway = 30 * time.Second

	// MaxSignatureBytes is the length of the longest signature that is read.
	MaxSignatureBytes = 256 << 10
)

// The reasons a request fails verification. Match them with [errors.Is].
var (
	ErrMissingSignature = errors.New("request has no " + Header + " header")
	ErrInvalidSignature = errors.New("signature is not valid")
	ErrWrongKey         = errors.New("signature matches neither signing key")
	ErrExpired          = errors.New("signature has expired")
	ErrWrongURL         = errors.New("signature is for another URL")
	ErrBodyChanged      = errors.New("body differs from the one signed")
)

// WrongURLError is [ErrWrongURL] with the URL that was signed. Its text leaves
// that out, as a query may hold a secret.
type WrongURLError struct{ Signed string }

func (*WrongURLError) Error() string { return ErrWrongURL.Error() }
func (*WrongURLError) Unwrap() error { return ErrWrongURL }

// ExpiredError is [ErrExpired] with the time at which the signature ran out.
type ExpiredError struct{ At time.Time }

func (*ExpiredError) Error() string { return ErrExpired.Error() }
func (*ExpiredError) Unwrap() error { return ErrExpired }

// Verify checks that signature, the value of [Header], was made with one of the
// keys for this url and body, and is still valid at the time now.
//
// The url is the public one that the message was published to, query included,
// or [AnyURL]. An empty url matches nothing, so a missing setting cannot turn
// the check off. A key shorter than [MinKeyBytes] verifies nothing either.
func Verify(keys Keys, signature, url string, body []byte, now time.Time) error {
	bodyHash, err := verifyToken(keys, signature, url, now)
	if err != nil {
		return err
	}
	return verifyBody(bodyHash, body)
}

// verifyToken checks all that can be checked without the body, and returns the
// hash the body must have.
func verifyToken(keys Keys, signature, url string, now time.Time) (bodyHash string, err error) {
	keySet := keys.usable()
	signature = strings.TrimSpace(signature)
	switch {
	case len(keySet.Keys) == 0:
		return "", ErrShortKey
	case signature == "":
		return "", ErrMissingSignature
	case len(signature) > MaxSignatureBytes:
		return "", fmt.Errorf("%w: longer than %d bytes", ErrInvalidSignature, MaxSignatureBytes)
	}

	var signed struct {
		jwt.RegisteredClaims
		BodyHash string `json:"body"`
	}
	token, err := jwt.ParseWithClaims(signature, &signed,
		func(*jwt.Token) (any, error) { return keySet, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}),
		jwt.WithIssuer(issuer),
		jwt.WithExpirationRequired(),
		jwt.WithLeeway(Leeway),
		jwt.WithTimeFunc(func() time.Time { return now }),
	)
	switch {
	case errors.Is(err, jwt.ErrTokenSignatureInvalid) && token.Method == jwt.SigningMethodHS256:
		return "", ErrWrongKey
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", &ExpiredError{At: signed.ExpiresAt.Time}
	case err != nil:
		return "", fmt.Errorf("%w: %w", ErrInvalidSignature, err)
	case url != AnyURL && !sameURL(url, signed.Subject):
		return "", &WrongURLError{Signed: signed.Subject}
	}
	return signed.BodyHash, nil
}

func verifyBody(bodyHash string, body []byte) error {
	if strings.TrimRight(bodyHash, "=") != strings.TrimRight(hashOf(body), "=") {
		return ErrBodyChanged
	}
	return nil
}

// usable returns the keys that are long enough to trust.
func (k Keys) usable() jwt.VerificationKeySet {
	var set jwt.VerificationKeySet
	for _, key := range []string{k.Current, k.Next} {
		if len(key) >= MinKeyBytes {
			set.Keys = append(set.Keys, []byte(key))
		}
	}
	return set
}

// sameURL reports whether two URLs lead to the same request. A receiver cannot
// tell "https://Example.com" from "https://example.com/", so those are equal.
func sameURL(first, second string) bool {
	a, errA := url.Parse(first)
	b, errB := url.Parse(second)
	return errA == nil && errB == nil && a.Host != "" &&
		origin(a) == origin(b) && a.RequestURI() == b.RequestURI()
}

func origin(u *url.URL) string {
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
