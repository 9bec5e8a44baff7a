package authn

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/destination"
)

const (
	fetchTimeout  = 10 * time.Second
	maxTokenReply = 64 << 10
	// defaultLifetime is for a token that states none. If it ends sooner, a 401 renews it.
	defaultLifetime = time.Hour
	maxLifetime     = 24 * time.Hour
)

// errorCodes are RFC 6749's. Nothing else of a refusal is repeated, as it may echo the secret.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "unauthorized_client",
	"unsupported_grant_type", "access_denied", "server_error", "temporarily_unavailable",
}

// tokenEndpoint makes the client credentials grant, one fetch at a time. It goes through
// outbound, as any request does, for the guard, the bounds and errors that quote nothing.
type tokenEndpoint struct {
	*credentials.OAuth2
	pool *pool
	// inForm means that the endpoint wants the client's secret in the form, not in Basic auth.
	inForm bool
}

func (e *tokenEndpoint) fetch(ctx context.Context) (*token, error) {
	target, err := destination.Parse(e.TokenURL)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	result := e.pool.send(ctx, e.request(target, e.inForm))
	if result.Status == http.StatusBadRequest || result.Status == http.StatusUnauthorized {
		if other := e.pool.send(ctx, e.request(target, !e.inForm)); other.Failure == "" {
			result, e.inForm = other, !e.inForm
		}
	}
	return readToken(&result, start)
}

func (e *tokenEndpoint) request(target destination.URL, inForm bool) outbound.Request {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}, "User-Agent": {"duepost"}}
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(e.Scopes) > 0 {
		form.Set("scope", strings.Join(e.Scopes, " "))
	}
	if inForm {
		form.Set("client_id", e.ClientID)
		form.Set("client_secret", e.ClientSecret)
	} else {
		pair := url.QueryEscape(e.ClientID) + ":" + url.QueryEscape(e.ClientSecret)
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	return outbound.Request{
		Method: http.MethodPost, URL: target, Header: header, Body: []byte(form.Encode()),
		Timeout: fetchTimeout, ResponseBody: maxTokenReply + 1, NoRedirects: true,
	}
}

func readToken(result *outbound.Result, askedAt time.Time) (*token, error) {
	var reply struct {
		AccessToken string      `json:"access_token"`
		ExpiresIn   json.Number `json:"expires_in"` // some endpoints quote it
		Error       string      `json:"error"`
	}
	err := json.Unmarshal(result.Body, &reply)
	switch {
	case result.Status == 0:
		return nil, fmt.Errorf("the token endpoint did not answer: %s", result.Failure)
	case result.Status/100 == 3:
		return nil, fmt.Errorf("the token endpoint answered %d, and its redirects are not followed", result.Status)
	case reply.AccessToken == "" && slices.Contains(errorCodes, reply.Error):
		return nil, fmt.Errorf("the token endpoint answered %d with the error %s", result.Status, reply.Error)
	case result.Failure != "":
		return nil, fmt.Errorf("the token endpoint answered %d", result.Status)
	case len(result.Body) > maxTokenReply:
		return nil, fmt.Errorf("the token endpoint's reply is longer than the limit of %d bytes", maxTokenReply)
	case err != nil || reply.AccessToken == "" || !httpguts.ValidHeaderFieldValue(reply.AccessToken):
		return nil, errors.New("the token endpoint's reply is not JSON with a usable access_token")
	}
	lifetime := defaultLifetime
	if seconds, _ := reply.ExpiresIn.Float64(); seconds > 0 {
		lifetime = time.Duration(min(seconds, maxLifetime.Seconds()) * float64(time.Second))
	}
	return newToken(reply.AccessToken, askedAt, lifetime), nil
}
