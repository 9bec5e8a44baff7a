package doctor

import (
	"context"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/signing"
)

func (r *Report) examineServer(ctx context.Context, site site, options Options) {
	if site.api == nil {
		r.skip("needs the server's address and a token", serverCheck, serverClockCheck, databaseCheck, historyCheck, backupCheck, keysCheck, roundTripCheck)
		return
	}
	asking, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()

	health := judgeHealth(asking, site.api)
	if r.add(health); health.Status == Broken {
		r.skip("needs a healthy server", serverClockCheck, databaseCheck, historyCheck, backupCheck, keysCheck, roundTripCheck)
		return
	}
	r.add(judgeServerClock(asking, site.api))

	if site.api == site.admin {
		r.skip("needs an app's token in QSTASH_TOKEN", databaseCheck, historyCheck, backupCheck, keysCheck, roundTripCheck)
		return
	}
	r.add(examineHistory(asking, site.api)...)
	r.add(examineBackup(asking, site.api))
	keys, err := site.api.Keys(asking)
	switch {
	case client.Status(err) == http.StatusUnauthorized:
		r.add(keysCheck.broken("the server does not know the token").
			fix("Use a secret from `duepost token create`, or from the server's HTTP_TOKENS without `app:` in front. A server reads HTTP_TOKENS only when it starts."))
		r.skip("needs a token that the server knows", roundTripCheck)
		return
	case client.Status(err) == http.StatusForbidden:
		r.skip("needs a token with the manage scope", keysCheck)
	case err != nil:
		r.add(keysCheck.broken("%v", err).fix(seeLog))
	default:
		r.add(compareKeys(site, signing.Keys(keys))...)
	}
	if health.Status == Warning {
		r.skip("needs a server that is not held", roundTripCheck)
		return
	}
	trip := roundTrip{api: site.api, keys: signing.Keys(keys), Options: options}
	r.add(trip.make(ctx)...)
}

const seeLog = "Put right any other finding first, then look in the server's log."

func judgeHealth(ctx context.Context, api *client.Client) Finding {
	switch isHeld, err := api.Health(ctx); {
	case isHeld:
		return serverCheck.warning("%s is held: it refuses writes and delivers nothing", api.URL()).fix("Unless this is a restore drill, start it without --hold.")
	case err == nil:
		return serverCheck.ok("%s is healthy", api.URL())
	case client.Status(err) == http.StatusServiceUnavailable:
		return serverCheck.broken("%s cannot use its store, or its work has stalled", api.URL()).fix(seeLog)
	default:
		return serverCheck.broken("%v", err).fix("Start duepost, or set QSTASH_URL to its address. If it will not start, it says why.")
	}
}

func judgeServerClock(ctx context.Context, api *client.Client) Finding {
	asked := time.Now().Truncate(time.Second) // as the answer is
	theirs, err := api.Time(ctx)
	if err != nil {
		return serverClockCheck.skipped("the server did not give its time: %v", err)
	}
	return judgeClock(serverClockCheck, skew(theirs, asked, time.Now()), "the server's clock dates its signatures")
}

// compareKeys holds the copies of the signing keys that are kept here against the server's.
func compareKeys(site site, live signing.Keys) (findings Report) {
	if site.settings != nil {
		if seed, isSeeded := site.settings.SigningKeys[site.app]; isSeeded && signing.Keys(seed) != live {
			findings.add(keysCheck.warning("SIGNING_KEYS is not what the server signs with, and a store that starts empty would go back to it").
				fix("Put the pair that `duepost keys show` prints in SIGNING_KEYS."))
		}
	}

	const update = "Give receivers the pair that `duepost keys show` prints."
	switch held, _ := config.ReceiverKeys(); { // a file that cannot be read is a finding already
	case held == signing.Keys{} || held == live:
	case held.Current == live.Current || held.Next == live.Current:
		findings.add(keysCheck.warning("QSTASH_CURRENT_SIGNING_KEY and QSTASH_NEXT_SIGNING_KEY verify now, but will not after a rotation").fix(update))
	default:
		findings.add(keysCheck.broken("the server signs with neither QSTASH_CURRENT_SIGNING_KEY nor QSTASH_NEXT_SIGNING_KEY").fix(update))
	}

	if len(findings) == 0 {
		findings.add(keysCheck.ok("no signing key set here differs from the server's"))
	}
	return findings
}

func isWell(ctx context.Context, api *client.Client) bool {
	_, err := api.Health(ctx)
	return err == nil
}
