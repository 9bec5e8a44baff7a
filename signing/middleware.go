package signing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultMaxBodyBytes has room for duepost's default 10 MiB message, also when
// a callback carries it as base64.
const DefaultMaxBodyBytes = 16 << 20

// Config says which requests [Middleware] lets through.
type Config struct {
	// Keys are the app's signing keys. At least one must be set.
	Keys Keys

	// BaseURL is the receiver's address as publishers write it, such as
	// "https://example.com", followed by any path prefix that a proxy strips.
	// A request must be signed for BaseURL plus its own path and query; the Host
	// and X-Forwarded-* headers play no part. [AnyURL] turns the check off.
	BaseURL string

	// MaxBodyBytes caps the body. Zero means [DefaultMaxBodyBytes].
	MaxBodyBytes int64
}

// Middleware returns a wrapper that lets only signed requests reach a handler,
// which reads the body as usual. The rest get 401 with the reason, or 413 when
// the body is past the cap. The body is read only once the token has passed.
//
// It returns an error for a Config that no request could pass.
func Middleware(config Config) (func(http.Handler) http.Handler, error) {
	config.Keys = Keys{strings.TrimSpace(config.Keys.Current), strings.TrimSpace(config.Keys.Next)}
	config.BaseURL = strings.TrimRight(strings.TrimSpace(config.BaseURL), "/")
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	if err := config.validate(); err != nil {
		return nil, err
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, status, err := config.readVerified(w, r)
			if err != nil {
				http.Error(w, err.Error(), status)
				return
			}
			verified := *r
			verified.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(w, &verified)
		})
	}, nil
}

func (c Config) validate() error {
	switch {
	case len(c.Keys.usable().Keys) == 0:
		return ErrShortKey
	case c.MaxBodyBytes < 0:
		return errors.New("signing: MaxBodyBytes is negative")
	case c.BaseURL != AnyURL && !isBaseURL(c.BaseURL):
		return errors.New(`signing: BaseURL must be the receiver's public address, such as "https://example.com", or AnyURL`)
	}
	return nil
}

func isBaseURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") &&
		u.Host != "" && !strings.ContainsAny(text, "?#")
}

// readVerified returns the body of a signed request, or the status and the
// reason to refuse it with.
func (c Config) readVerified(w http.ResponseWriter, r *http.Request) ([]byte, int, error) {
	bodyHash, err := verifyToken(c.Keys, r.Header.Get(Header), c.publicURL(r), time.Now())
	if err != nil {
		return nil, http.StatusUnauthorized, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, cmp.Or[io.ReadCloser](r.Body, http.NoBody), c.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("body is larger than %d bytes", c.MaxBodyBytes)
	}
	if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("read body: %w", err)
	}
	if err := verifyBody(bodyHash, body); err != nil {
		return nil, http.StatusUnauthorized, err
	}
	return body, http.StatusOK, nil
}

func (c Config) publicURL(r *http.Request) string {
	switch {
	case c.BaseURL == AnyURL:
		return AnyURL
	case strings.HasPrefix(r.RequestURI, "/"):
		// Unlike r.URL, this is untouched by routers and http.StripPrefix.
		return c.BaseURL + r.RequestURI
	default:
		return c.BaseURL + r.URL.RequestURI()
	}
}
