package doctor

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
)

const (
	expiryNotice = 7 * 24 * time.Hour
	// nearQuota is a percentage. Use is sampled, so an app that is being refused shows a little under its quota.
	nearQuota = 90
	// maxTokenLists bounds the requests, since each app's tokens take one.
	maxTokenLists = 500
)

// examineApps looks for what will soon stop an app: a quota, or a token's expiry.
func (r *Report) examineApps(ctx context.Context, site site, timeout time.Duration) {
	if site.settings == nil || site.admin == nil {
		r.skip("needs the server's ADMIN_TOKEN", quotasCheck, tokensCheck)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	switch status := client.Status(site.appsError); {
	case status == http.StatusUnauthorized || status == http.StatusNotFound:
		r.skip("the server was not started with this ADMIN_TOKEN", quotasCheck, tokensCheck)
	case site.appsError != nil:
		r.skip("needs a healthy server", quotasCheck, tokensCheck)
	default:
		r.add(judgeQuotas(site.apps)...)
		r.add(judgeTokens(ctx, site.admin, site.apps)...)
	}
}

func (s *site) listApps(ctx context.Context, address string, adminToken *auth.Token) {
	if adminToken == nil {
		return
	}
	if s.admin, s.appsError = client.New(address, adminToken.Secret()); s.appsError != nil {
		return
	}
	for app, err := range s.admin.Apps(ctx) {
		if s.appsError = err; err != nil {
			return
		}
		s.apps = append(s.apps, app)
	}
}

// isIssued reports whether the server that is set up here knows a secret.
func (s *site) isIssued(ctx context.Context, secret string) bool {
	if secret == "" || s.admin == nil || s.appsError != nil {
		return false
	}
	api, err := client.New(s.admin.URL(), secret)
	if err == nil {
		_, err = api.Keys(ctx)
	}
	return err == nil || client.Status(err) == http.StatusForbidden
}

// appNames are those whose keys the store must allow. With none known, any name will do.
func (s *site) appNames() []string {
	names := s.settings.Tokens.Apps()
	for _, app := range s.apps {
		names = append(names, app.Name)
	}
	if slices.Sort(names); len(names) == 0 {
		return []string{"default"}
	}
	return slices.Compact(names)
}

func judgeQuotas(apps []client.App) (findings Report) {
	isNear := func(used float64, quota *int64) bool {
		return quota != nil && *quota > 0 && 100*used >= nearQuota*float64(*quota)
	}
	for _, app := range apps {
		raise := "Raise the quota with `duepost app update " + app.Name + "`, or have the app use less."
		if quota := app.Quotas.StoreBytes; isNear(float64(app.Usage.StoreBytes), quota) {
			findings.add(quotasCheck.warning("the app %s holds %v of its %v", app.Name, config.ByteSize(app.Usage.StoreBytes), config.ByteSize(*quota)).fix(raise))
		}
		if quota := app.Quotas.MessagesPerSecond; isNear(app.Usage.MessagesPerSecond, quota) {
			findings.add(quotasCheck.warning("the app %s publishes %.0f of its %d messages a second", app.Name, app.Usage.MessagesPerSecond, *quota).fix(raise))
		}
	}
	if len(findings) == 0 {
		findings.add(quotasCheck.ok("no app is near a quota"))
	}
	return findings
}

func judgeTokens(ctx context.Context, admin *client.Client, apps []client.App) (findings Report) {
	if len(apps) > maxTokenLists {
		findings.add(tokensCheck.skipped("only the first %d apps were checked", maxTokenLists))
		apps = apps[:maxTokenLists]
	}
	for _, app := range apps {
		for token, err := range admin.Tokens(ctx, app.Name) {
			if err != nil {
				return append(findings, tokensCheck.skipped("the tokens of the app %s could not be listed: %v", app.Name, err))
			}
			expiry := time.UnixMilli(token.ExpiresAt)
			if left := time.Until(expiry); left > 0 && left < expiryNotice {
				findings.add(tokensCheck.warning("the token %q of the app %s expires at %s", token.Name, app.Name, expiry.Format(time.RFC3339)).
					fix("Give its clients a new one from `duepost token create " + app.Name + "`."))
			}
		}
	}
	if len(findings) == 0 {
		findings.add(tokensCheck.ok("no token expires within a week"))
	}
	return findings
}
