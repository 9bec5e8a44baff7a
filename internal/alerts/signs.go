package alerts

import (
	"sync"
	"time"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
)

const (
	// A destination is down once this many attempts in a row have failed, over at least downFor.
	downAttempts = 3
	downFor      = 5 * time.Second
	oldBacklog   = 15 * time.Minute
	tokenWarning = 7 * 24 * time.Hour
	// shortLivedToken is the life of one that was made to expire unattended.
	shortLivedToken = time.Hour
)

// signs is the result of lua/read_trouble_signs.lua. Its times are Unix milliseconds.
type signs struct {
	Now       int64      `msgpack:"now"`
	Version   string     `msgpack:"version"`
	State     string     `msgpack:"state"`
	Incidents []incident `msgpack:"incidents"`
	Failing   []failing  `msgpack:"failing"`
	Backlog   struct {
		ID    string `msgpack:"id"`
		Due   int64  `msgpack:"due"`
		Count int64  `msgpack:"count"`
	} `msgpack:"backlog"`
	LateTicks    int64  `msgpack:"late_ticks"`
	LateSchedule string `msgpack:"late_schedule"`
}

// incident is an entry of the engine's lua/lib/incidents.lua, or a condition in the same form.
type incident struct {
	Key     string `msgpack:"key"`
	Kind    kind   `msgpack:"kind"`
	Subject string `msgpack:"subject"`
	Origin  string `msgpack:"origin"`
	Cause   string `msgpack:"cause"`
	// Example is the id of a message, or of what else the kind is about.
	Example string `msgpack:"example"`
	Count   int64  `msgpack:"count"`
}

// failing is a destination whose last attempt failed.
type failing struct {
	Path      string `msgpack:"path"`
	ID        string `msgpack:"id"`
	Cause     string `msgpack:"cause"`
	First     int64  `msgpack:"first"`
	Last      int64  `msgpack:"last"`
	Count     int64  `msgpack:"count"`
	IsPending bool   `msgpack:"is_pending"`
}

// conditions returns what is wrong at this moment.
func (l *look) conditions() (found []incident) {
	add := func(i incident) {
		i.Key = string(i.Kind) + " " + i.Subject
		found = append(found, i)
	}
	for _, f := range l.signs.Failing {
		if l.isDown(f) {
			add(incident{Kind: ofDestination, Subject: f.Path, Cause: f.Cause, Example: f.ID, Count: f.Count})
		}
	}
	if b := l.signs.Backlog; l.now.Sub(time.UnixMilli(b.Due)) >= l.pace.of(oldBacklog) {
		add(incident{Kind: ofBacklog, Subject: "all", Example: b.ID, Count: b.Count})
	}
	if l.signs.LateTicks > 0 {
		add(incident{Kind: ofLateTicks, Subject: "all", Example: l.signs.LateSchedule, Count: l.signs.LateTicks})
	}
	for _, token := range expiringTokens(l.app) {
		add(incident{Kind: ofToken, Subject: token.ID, Example: token.Name, Cause: token.ExpiresAt.UTC().Format(timeLayout), Count: 1})
	}
	return found
}

// isDown starts only for messages that are still being retried, since a dead letter has its own event.
func (l *look) isDown(f failing) bool {
	if l.state.Troubles[string(ofDestination)+" "+f.Path] != nil {
		return f.IsPending || l.now.Sub(time.UnixMilli(f.Last)) < l.pace.of(stillFailingFor)
	}
	return f.IsPending && f.Count >= downAttempts && time.Duration(f.Last-f.First)*time.Millisecond >= l.pace.of(downFor) &&
		l.state.count(func(t *tracked) bool { return t.Subject == f.Path }) == 0
}

func expiringTokens(app *apps.App) (expiring []admin.Token) {
	registry := admin.Of(app.Store())
	if registry == nil {
		return nil
	}
	for _, t := range registry.Tokens(app.Name()) {
		if !t.ExpiresAt.IsZero() && !t.Expired() && time.Until(t.ExpiresAt) < tokenWarning && t.ExpiresAt.Sub(t.CreatedAt) > shortLivedToken {
			expiring = append(expiring, t)
		}
	}
	return expiring
}

// The subjects of ofQuota.
const (
	rateQuota   = "messagesPerSecond"
	bytesQuota  = "storeBytes"
	vectorQuota = "vectorBytes"
)

// counted is how many of this node's refusals have gone into troubles.
type counted struct {
	sync.Mutex
	refusals apps.Quotas
}

var countedRefusals = apps.Local[*counted]{New: func(*apps.App) *counted { return new(counted) }}

func (c *counted) get() apps.Quotas {
	c.Lock()
	defer c.Unlock()
	return c.refusals
}

func (c *counted) set(refusals apps.Quotas) {
	c.Lock()
	defer c.Unlock()
	c.refusals = refusals
}

// quotaIncidents returns the refusals that are new. An app can also be full without any.
func (l *look) quotaIncidents(refusals apps.Quotas) (found []incident) {
	before := countedRefusals.Of(l.app).get()
	for name, count := range map[string]int64{
		rateQuota:   refusals.MessagesPerSecond - before.MessagesPerSecond,
		bytesQuota:  refusals.StoreBytes - before.StoreBytes,
		vectorQuota: refusals.VectorBytes - before.VectorBytes,
	} {
		key := string(ofQuota) + " " + name
		if count > 0 || (name == bytesQuota && l.app.QuotaLeft() <= 0 && l.state.Troubles[key] == nil) {
			found = append(found, incident{Key: key, Kind: ofQuota, Subject: name, Count: count})
		}
	}
	return found
}

// hasLocalSigns reports, without a round trip, whether this node knows of trouble that the store does not.
func hasLocalSigns(app *apps.App) bool {
	hasRefused := app.QuotaRefusals() != apps.Quotas{} && app.QuotaRefusals() != countedRefusals.Of(app).get()
	return hasRefused || app.QuotaLeft() <= 0 || len(expiringTokens(app)) > 0
}
