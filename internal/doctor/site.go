package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/embedded"
)

// neededScopes let a token make every check.
const neededScopes = auth.Publish | auth.Read | auth.Manage | auth.Queues

// site is what the environment and the working directory tell of a duepost.
type site struct {
	// settings are the server's. They are nil if this is not where it runs, or they are bad.
	settings *config.Settings
	// app is the one in settings that api calls as, if it is one of them.
	app string
	// api is nil if there is no way to call the server.
	api *client.Client
	// admin calls the server that is set up here with ADMIN_TOKEN, if there is one. It is
	// also api if no app's token is known.
	admin *client.Client
	// apps are those that admin lists, unless appsError says why it could not.
	apps      []client.App
	appsError error
	findings  Report
}

// readSite prefers the server in QSTASH_URL and QSTASH_TOKEN to the one that is set up here.
func readSite(ctx context.Context, timeout time.Duration) (s site) {
	settings, err := config.Load()
	if err == nil {
		settings, err = config.OrDev(settings)
	}
	if err != nil {
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			s.findings.add(settingsCheck.broken("%s", problem).fix("Correct it in the environment or in " + config.File + "."))
		}
		s.api, _ = client.FromEnvironment() // a server that is still up can be examined all the same
		return s
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	local := config.LocalURL(settings.ListenAddr)
	s.listApps(ctx, local, settings.AdminToken.Token)

	// Load has just read the same file.
	address, _ := config.Variable("QSTASH_URL")
	secret, _ := config.Variable("QSTASH_TOKEN")
	token, isOurs := settings.Tokens.Lookup(secret)
	switch hasTokens := len(settings.Tokens.Apps()) > 0; {
	case isOurs:
		s.useSettings(settings, token.App, "the app "+token.App)
		s.connect(client.New(cmp.Or(address, local), secret))
	case s.isIssued(ctx, secret):
		s.useSettings(settings, "", "the app of QSTASH_TOKEN")
		s.connect(client.New(cmp.Or(address, local), secret))
	case secret != "" || address != "" && (hasTokens || s.admin == nil):
		s.useRemote(hasTokens || s.admin != nil)
	case hasTokens:
		token = settings.Tokens.Preferring(neededScopes)
		s.useSettings(settings, token.App, "the app "+token.App)
		s.connect(client.New(local, token.Secret()))
	case s.admin != nil:
		s.useSettings(settings, "", "the admin")
		s.api = s.admin
	default:
		s.findings.add(settingsCheck.broken("neither HTTP_TOKENS nor QSTASH_TOKEN is set, nor ADMIN_TOKEN").
			fix("Run this where duepost runs, or set QSTASH_URL and QSTASH_TOKEN. To set a server up, run `duepost init`."))
	}
	return s
}

func (s *site) useSettings(settings config.Settings, app, caller string) {
	s.settings, s.app = &settings, app
	s.findings.add(settingsCheck.ok("valid; calling the server as %s", caller))

	if file, err := os.Stat(config.File); err == nil && file.Mode()&0o004 != 0 {
		s.findings.add(settingsCheck.warning("every user of this machine can read %s", config.File).fix("chmod 600 " + config.File))
	}
}

func (s *site) useRemote(hasOtherTokens bool) {
	if s.connect(client.FromEnvironment()); s.api == nil {
		return
	}
	if hasOtherTokens {
		s.findings.add(settingsCheck.skipped("QSTASH_TOKEN is not a token of the server that is set up here, so the settings here are taken to be another server's").
			fix("To examine this one, unset QSTASH_URL and QSTASH_TOKEN."))
	} else {
		s.findings.add(settingsCheck.skipped("only QSTASH_URL and QSTASH_TOKEN are known here").
			fix("To check the settings and the store too, run this where duepost runs."))
	}
}

// noticeIfElsewhere sets the settings aside if they name an embedded store that has
// never run, and yet the server is healthy. That is how a Compose checkout looks.
func (s *site) noticeIfElsewhere(ctx context.Context, timeout time.Duration) {
	if s.settings == nil || s.api == nil || s.settings.RedisURL != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := askStore(ctx, s.settings, s.appNames()); errors.Is(err, embedded.ErrNeverRan) && isWell(ctx, s.api) {
		s.findings = Report{settingsCheck.skipped("the server is healthy, but does not run from this directory").
			fix("To check the settings and the store too, run this where duepost runs. Under Compose: docker compose exec duepost duepost doctor")}
		s.settings = nil
	}
}

func (s *site) connect(api *client.Client, err error) {
	if s.api = api; err != nil {
		s.findings.add(settingsCheck.broken("%v", err).fix("Correct QSTASH_URL and QSTASH_TOKEN, or unset both where duepost runs."))
	}
}
