package webhooks

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

const portalTokenPrefix = "portal_"

var checkPortalTokenScript = redisx.Script{Name: "check_portal_token"}

// ErrPortalToken refuses a portal token without saying whether it ever worked.
var ErrPortalToken = errors.New("this portal token is invalid, or has expired or been ended")

// portalClaims are what a portal token spells out, for the server and for the portal's
// script. The store has the hash of the whole token, so none of them can be altered.
type portalClaims struct {
	App          string   `json:"app"`
	Customer     string   `json:"customer"`
	Capabilities []string `json:"capabilities"`
	FeatureFlags []string `json:"featureFlags,omitempty"`
	// Session is the digest of the app's id for a session, which may be a secret.
	Session string `json:"session,omitempty"`
	// Maker is the ID of the token that asked for it.
	Maker    string `json:"maker,omitempty"`
	Password string `json:"password"`
}

func (c portalClaims) newToken() string {
	c.Password = rand.Text()
	text, _ := json.Marshal(c) // only strings
	return portalTokenPrefix + base64.RawURLEncoding.EncodeToString(text)
}

func readPortalClaims(token string) (claims portalClaims, err error) {
	text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, portalTokenPrefix))
	if err != nil || json.Unmarshal(text, &claims) != nil || claims.Customer == "" {
		return claims, ErrPortalToken
	}
	return claims, nil
}

// storedName is what the store knows a token by. See lua/lib/portal_tokens.lua.
func (c portalClaims) storedName(hash auth.Hash) string {
	return hex.EncodeToString(hash[:16]) + " " + c.Session
}

func sessionDigest(sessionID string) string {
	if sessionID == "" {
		return ""
	}
	hash := auth.HashOf(sessionID)
	return hex.EncodeToString(hash[:12])
}

// IsPortalToken reports whether a bearer token has the form of a portal's.
func IsPortalToken(token string) bool {
	_, err := readPortalClaims(token)
	return strings.HasPrefix(token, portalTokenPrefix) && err == nil
}

// PortalCaller gives base, which has no token yet, the app of a live portal token, and
// returns it with that token's grant. It lives only as long as the token that made it, which isWorking judges by its ID.
func PortalCaller(ctx context.Context, base *apps.Caller, token string, isWorking func(tokenID string) bool) (Caller, error) {
	claims, err := readPortalClaims(token)
	app := base.Store.App(claims.App)
	if err != nil || app == nil {
		return Caller{}, ErrPortalToken
	}
	presented := auth.PortalToken(claims.App, claims.Customer, token)
	var isLive bool
	input := map[string]string{"customer": claims.Customer, "token": claims.storedName(presented.Hash())}
	if err := app.RunScript(ctx, checkPortalTokenScript, input, &isLive); err != nil {
		return Caller{}, err
	}
	if !isLive || (claims.Maker != "" && !isWorking(claims.Maker)) {
		return Caller{}, ErrPortalToken
	}
	if _, err := readCustomer(ctx, app, claims.Customer); errors.Is(err, redisx.ErrNotFound) {
		return Caller{}, ErrPortalToken
	} else if err != nil {
		return Caller{}, err
	}
	capabilities, err := parseCapabilities(claims.Capabilities)
	base.App, base.Token = app, presented
	return Caller{base, &Grant{claims.Customer, capabilities, claims.FeatureFlags}}, err
}
