package webhooks

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// The limits on portal tokens.
const (
	MinPortalExpiry = time.Hour
	MaxPortalExpiry = 7 * 24 * time.Hour
	// MaxPortalGrace is the longest that a token works on after it is told to expire.
	MaxPortalGrace = 3 * 24 * time.Hour
	// MaxPortalTokens is the most that one customer has at a time. One more ends its oldest.
	MaxPortalTokens = 1000
	// maxTokenFlagBytes keeps a token, which spells out its feature flags, within a proxy's limit on a header.
	maxTokenFlagBytes = 4096
)

// manageTransformations is Svix's capability for a feature that duepost lacks, so it allows nothing.
const manageTransformations = "ManageTransformations"

var (
	addPortalTokenScript  = redisx.Script{Name: "add_portal_token"}
	endPortalTokensScript = redisx.Script{Name: "end_portal_tokens", Confirmed: true}
)

// PortalAccess is what a link to the portal is to allow. Its zero value allows everything for MaxPortalExpiry.
type PortalAccess struct {
	Expiry time.Duration
	// Capabilities are from CapabilityNames. Nil means all of them.
	Capabilities []string
	// ReadOnly leaves only ViewBase.
	ReadOnly     bool
	FeatureFlags []string
	// SessionID lets ExpirePortalTokens end the token apart from the customer's others.
	SessionID string
}

// PortalLink opens the portal for one customer.
type PortalLink struct {
	App, Token string
}

// URL has the token in its fragment, which a browser sends to no server. The app is
// in its path, since who may frame the page is decided before the token is seen.
func (l PortalLink) URL(baseURL string) string {
	return baseURL + "/portal/" + base64.RawURLEncoding.EncodeToString([]byte(l.App)) + "#" + l.Token
}

// PortalApp returns the name of the app in the last part of a link's path.
func PortalApp(segment string) string {
	name, _ := base64.RawURLEncoding.DecodeString(segment) // what is garbled names no app
	return string(name)
}

// OpenPortal makes a link to the portal for a customer.
func OpenPortal(ctx context.Context, caller Caller, customer string, access PortalAccess) (PortalLink, error) {
	c, err := caller.customer(ctx, customer, toActAsApp)
	if err != nil {
		return PortalLink{}, err
	} else if c.ID == Operator {
		return PortalLink{}, missingCustomer(redisx.ErrNotFound, customer)
	}
	lifetime := cmp.Or(access.Expiry, MaxPortalExpiry)
	if lifetime < MinPortalExpiry || lifetime > MaxPortalExpiry {
		return PortalLink{}, invalidf("expiry", "must be from %.0f to %.0f seconds", MinPortalExpiry.Seconds(), MaxPortalExpiry.Seconds())
	}
	if flags, _ := json.Marshal(access.FeatureFlags); len(flags) > maxTokenFlagBytes {
		return PortalLink{}, invalidf("featureFlags", "may take at most %d bytes in all", maxTokenFlagBytes)
	}
	capabilities, err := access.capabilityNames()
	if err != nil {
		return PortalLink{}, err
	}
	if err := caller.AuditSecret(ctx, apps.AuditPortalOpen, c.ID); err != nil {
		return PortalLink{}, err
	}

	claims := portalClaims{
		App: caller.App.Name(), Customer: c.ID, Capabilities: capabilities, FeatureFlags: access.FeatureFlags,
		Session: sessionDigest(access.SessionID), Maker: caller.Token.ID(),
	}
	token := claims.newToken()
	input := map[string]any{"customer": c.ID, "token": claims.storedName(auth.HashOf(token)), "lifetime": lifetime.Milliseconds(), "most": MaxPortalTokens}
	if err := caller.App.RunScript(ctx, addPortalTokenScript, input, nil); err != nil {
		return PortalLink{}, err
	}
	return PortalLink{claims.App, token}, nil
}

func (a PortalAccess) capabilityNames() (names []string, err error) {
	granted := AllCapabilities
	if a.Capabilities != nil {
		if granted, err = parseCapabilities(a.Capabilities); err != nil {
			return nil, err
		}
	}
	if a.ReadOnly {
		granted = ViewBase
	}
	for _, capability := range slices.Sorted(maps.Keys(CapabilityNames)) {
		if granted&capability != 0 {
			names = append(names, CapabilityNames[capability])
		}
	}
	return names, nil
}

func parseCapabilities(names []string) (set Capability, err error) {
	for _, name := range names {
		var found Capability
		for capability, known := range CapabilityNames {
			if strings.EqualFold(name, known) {
				found = capability
			}
		}
		if found == 0 && !strings.EqualFold(name, manageTransformations) {
			return 0, invalidf("capabilities", "%.40q is not one of %s", name, strings.Join(slices.Sorted(maps.Values(CapabilityNames)), ", "))
		}
		set |= found
	}
	if set&ViewBase == 0 {
		return 0, invalidf("capabilities", "must include ViewBase")
	}
	return set, nil
}

// LogOut ends the portal token that the caller came with.
func LogOut(ctx context.Context, caller Caller) (err error) {
	if caller.Grant == nil {
		return apps.Errorf(apps.Forbidden, "only a portal token can log out")
	}
	defer caller.Audit(ctx, "portal.log-out", caller.Grant.Customer, &err)
	claims, err := readPortalClaims(caller.Token.Secret())
	if err != nil {
		return err
	}
	input := map[string]any{"customer": claims.Customer, "token": claims.storedName(caller.Token.Hash()), "after": 0}
	return caller.App.RunScript(ctx, endPortalTokensScript, input, nil)
}

// ExpirePortalTokens ends a customer's present portal tokens after a while: those
// that were made with one of sessionIDs or, if there are none, all of them.
func ExpirePortalTokens(ctx context.Context, caller Caller, customer string, after time.Duration, sessionIDs []string) (err error) {
	c, err := caller.customer(ctx, customer, toActAsApp)
	switch {
	case err != nil:
		return err
	case after < 0 || after > MaxPortalGrace:
		return invalidf("expiry", "must be from 0 to %.0f seconds", MaxPortalGrace.Seconds())
	case len(sessionIDs) > MaxPortalTokens:
		return invalidf("sessionIds", "may have at most %d entries", MaxPortalTokens)
	}
	defer caller.Audit(ctx, "portal.expire", c.ID, &err)

	input := map[string]any{"customer": c.ID, "after": after.Milliseconds()}
	if len(sessionIDs) > 0 {
		sessions := make(map[string]bool)
		for _, id := range sessionIDs {
			sessions[sessionDigest(id)] = true
		}
		input["sessions"] = sessions
	}
	return caller.App.RunScript(ctx, endPortalTokensScript, input, nil)
}
