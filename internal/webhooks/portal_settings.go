package webhooks

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// The limits on an app's portal settings.
const (
	MaxFrameOrigins      = 20
	MaxDisplayNameLength = 100
	maxOriginLength      = 270
)

var setPortalScript = redisx.Script{Name: "set_portal", Confirmed: true}

// originPattern is an origin as Content-Security-Policy spells one. It leaves out
// all that could end a source or a directive there.
var originPattern = regexp.MustCompile(`^https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:\d{1,5})?$`)

// PortalSettings are an app's, for all its customers.
type PortalSettings struct {
	// DisplayName heads every page.
	DisplayName string `msgpack:"n,omitempty" json:"displayName"`
	// FrameOrigins are those that may frame the portal. With none, nobody may.
	FrameOrigins []string `msgpack:"o,omitempty" json:"frameOrigins"`
}

// IsZero reports whether nothing is set.
func (s PortalSettings) IsZero() bool {
	return s.DisplayName == "" && len(s.FrameOrigins) == 0
}

// GetPortalSettings returns the app's.
func GetPortalSettings(ctx context.Context, caller Caller) (PortalSettings, error) {
	if err := caller.require(toViewAsApp); err != nil {
		return PortalSettings{}, err
	}
	return ReadPortalSettings(ctx, caller.App)
}

// PutPortalSettings replaces the app's, and returns them as they were stored.
func PutPortalSettings(ctx context.Context, caller Caller, settings PortalSettings) (_ PortalSettings, err error) {
	if err := caller.require(toActAsApp); err != nil {
		return settings, err
	}
	if settings, err = settings.cleaned(); err != nil {
		return settings, err
	}
	defer caller.Audit(ctx, "portal.configure", strings.Join(settings.FrameOrigins, " "), &err)
	return settings, WritePortalSettings(ctx, caller.App, settings)
}

func (s PortalSettings) cleaned() (PortalSettings, error) {
	clean := PortalSettings{DisplayName: strings.TrimSpace(s.DisplayName)}
	if utf8.RuneCountInString(clean.DisplayName) > MaxDisplayNameLength || strings.ContainsFunc(clean.DisplayName, unicode.IsControl) {
		return s, invalidf("displayName", "must be one line of at most %d characters", MaxDisplayNameLength)
	}
	if len(s.FrameOrigins) > MaxFrameOrigins {
		return s, invalidf("frameOrigins", "may have at most %d entries", MaxFrameOrigins)
	}
	for _, given := range s.FrameOrigins {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(given), "/"))
		if len(origin) > maxOriginLength || !originPattern.MatchString(origin) {
			return s, invalidf("frameOrigins", "%.80q is not an origin such as https://app.example.com or https://*.example.com, in ASCII and with no path", given)
		}
		if !slices.Contains(clean.FrameOrigins, origin) {
			clean.FrameOrigins = append(clean.FrameOrigins, origin)
		}
	}
	return clean, nil
}

// ReadPortalSettings is for the portal's page, which has no caller, and for exports.
func ReadPortalSettings(ctx context.Context, app *apps.App) (settings PortalSettings, err error) {
	packed, err := app.Do(ctx, "GET", app.Key("portal")).Text()
	if errors.Is(err, redisx.ErrNotFound) {
		return settings, nil
	} else if err != nil {
		return settings, err
	}
	err = redisx.Decode(packed, &settings)
	return settings, err
}

// WritePortalSettings stores settings that have been checked, as an export's have.
// They are too small to be worth counting against the app's quota.
func WritePortalSettings(ctx context.Context, app *apps.App, settings PortalSettings) error {
	return app.RunScript(ctx, setPortalScript, settings, nil)
}
