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
	// app is the one in settings that api calls as.
	app string
	// api is nil if there is no way to call the server.
	api      *client.Client
	findings Report
}

// readSite prefers the server in QSTASH_URL and QSTASH_TOKEN to the one that is set up here.
func readSite() (s site) {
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

	// Load has just read the same file.
	address, _ := config.Variable("QSTASH_URL")
	secret, _ := config.Variable("QSTASH_TOKEN")
	token, isOurs := settings.Tokens.Lookup(secret)
	switch hasTokens := len(settings.Tokens.Apps()) > 0; {
	case isOurs:
		s.useSettings(settings, token, address)
	case address != "" || secret != "":
		s.useRemote(hasTokens)
	case hasTokens:
		s.useSettings(settings, settings.Tokens.Preferring(neededScopes), "")
	default:
		s.findings.add(settingsCheck.broken("neither HTTP_TOKENS nor QSTASH_TOKEN is set").
			fix("Run this where duepost runs, or set QSTASH_URL and QSTASH_TOKEN. To set a server up, run `duepost init`."))
	}
	return s
}

func (s *site) useSettings(settings config.Settings, token *auth.Token, address string) {
	s.settings, s.app = &settings, token.App
	s.findings.add(settingsCheck.ok("valid; calling the server as the app %s", s.app))
	s.connect(client.New(cmp.Or(address, config.LocalURL(settings.ListenAddr)), token.Secret()))

	if file, err := os.Stat(config.File); err == nil && file.Mode()&0o004 != 0 {
		s.findings.add(settingsCheck.warning("every user of this machine can read %s", config.File).fix("chmod 600 " + config.File))
	}
}

func (s *site) useRemote(hasOtherTokens bool) {
	if s.connect(client.FromEnvironment()); s.api == nil {
		return
	}
	if hasOtherTokens {
		s.findings.add(settingsCheck.skipped("QSTASH_TOKEN is not in HTTP_TOKENS, so the settings here are taken to be another server's").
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
	if _, err := askStore(ctx, s.settings); errors.Is(err, embedded.ErrNeverRan) && s.api.Health(ctx) == nil {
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
