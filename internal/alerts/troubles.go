package alerts

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
)

const (
	// maxPerOrigin and maxPerEvent bound the troubles that are told apart. The rest count as one.
	maxPerOrigin = 10
	maxPerEvent  = 50
)

// kind is what a trouble is about, and so how it is described and when it ends.
type kind string

// These come from incidents, whose scripts spell them the same.
const (
	ofDeadLetters kind = "dead"
	ofSchedule    kind = "schedule"
	ofSkippedTick kind = "skipped"
	ofRun         kind = "run"
	ofEndpoint    kind = "endpoint"
	ofSource      kind = "source"
	ofQuota       kind = "quota"
)

// These are conditions, which each look finds afresh.
const (
	ofDestination kind = "down"
	ofLateTicks   kind = "late"
	ofBacklog     kind = "backlog"
	ofToken       kind = "token"
)

var eventOf = map[kind]Event{
	ofDeadLetters: DeadLetters, ofSchedule: ScheduleFailed, ofSkippedTick: ScheduleFailed, ofLateTicks: ScheduleFailed,
	ofRun: RunFailed, ofDestination: DestinationDown, ofEndpoint: EndpointDisabled, ofSource: SourceRefusing,
	ofBacklog: BacklogOld, ofQuota: QuotaReached, ofToken: TokenExpiring,
}

func (k kind) isCondition() bool {
	return k == ofDestination || k == ofLateTicks || k == ofBacklog || k == ofToken
}

// tracked is a trouble that has not ended.
type tracked struct {
	Trouble `msgpack:",inline"`
	Kind    kind `msgpack:"kind"`
	// Subject is a schedule's id, a destination's digest or the like. It is empty if the trouble stands for several.
	Subject string `msgpack:"subject,omitempty"`
	Origin  string `msgpack:"origin,omitempty"`
	// Last is the time of its latest incident.
	Last time.Time `msgpack:"last"`
	// Cleared is since when its cause has been gone.
	Cleared time.Time `msgpack:"cleared,omitempty"`
	// Returns counts how often it has come back soon after ending.
	Returns int  `msgpack:"returns,omitempty"`
	IsTold  bool `msgpack:"told,omitempty"`
}

// ending is remembered for a while, so that a trouble that comes back is slower to end.
type ending struct {
	At      time.Time `msgpack:"at"`
	Returns int       `msgpack:"returns"`
}

// state is all that is stored of an app's troubles.
type state struct {
	Troubles map[string]*tracked `msgpack:"troubles"`
	Endings  map[string]ending   `msgpack:"endings"`
	// Starts has the times of each event's recent notices of new trouble, and LastTold that of its last of any.
	Starts   map[Event][]time.Time `msgpack:"starts"`
	LastTold map[Event]time.Time   `msgpack:"last_told"`
	// Heard has the revision of each alert that knows what is firing.
	Heard  map[string]string `msgpack:"heard"`
	Outbox outbox            `msgpack:"outbox,omitempty"`
}

// isOpen reports whether there is something left to tell.
func (s *state) isOpen() bool {
	return len(s.Troubles) > 0 || len(s.Outbox) > 0
}

// decodeState starts afresh from a state that is absent or damaged.
func decodeState(app *apps.App, packed string) *state {
	if s := newState(); packed != "" && app.Readable("the troubles of", app.Name(), packed, s) {
		return s
	}
	return newState()
}

func newState() *state {
	return &state{
		Troubles: map[string]*tracked{}, Endings: map[string]ending{},
		Starts: map[Event][]time.Time{}, LastTold: map[Event]time.Time{}, Heard: map[string]string{},
	}
}

// where returns the troubles that match, by event and then oldest first.
func (s *state) where(matches func(*tracked) bool) []*tracked {
	return sorted(slices.DeleteFunc(slices.Collect(maps.Values(s.Troubles)), func(t *tracked) bool { return !matches(t) }))
}

func sorted(troubles []*tracked) []*tracked {
	slices.SortFunc(troubles, func(a, b *tracked) int {
		return cmp.Or(cmp.Compare(slices.Index(Events, a.Event), slices.Index(Events, b.Event)), a.Since.Compare(b.Since), cmp.Compare(a.Summary, b.Summary))
	})
	return troubles
}

func (s *state) count(matches func(*tracked) bool) (n int) {
	for _, t := range s.Troubles {
		if matches(t) {
			n++
		}
	}
	return n
}

// track returns the trouble that a sign belongs to, which is new if it has no Summary.
func (s *state) track(sign incident, now time.Time) *tracked {
	key, subject := sign.Key, sign.Subject
	if s.Troubles[key] == nil && sign.Origin != "" && s.count(func(t *tracked) bool { return t.Kind == sign.Kind && t.Origin == sign.Origin }) >= maxPerOrigin {
		key, subject = string(sign.Kind)+"@"+sign.Origin, ""
	}
	if s.Troubles[key] == nil && s.count(func(t *tracked) bool { return t.Event == eventOf[sign.Kind] }) >= maxPerEvent {
		key, subject = string(sign.Kind), ""
	}
	if s.Troubles[key] == nil {
		t := &tracked{Trouble: Trouble{Event: eventOf[sign.Kind], Since: now}, Kind: sign.Kind, Subject: subject, Origin: sign.Origin, Last: now}
		if earlier, ended := s.Endings[key]; ended {
			t.Returns = earlier.Returns + 1
			delete(s.Endings, key)
		}
		s.Troubles[key] = t
	}
	return s.Troubles[key]
}

// ReadFiring is Firing for an app.
func ReadFiring(ctx context.Context, app *apps.App) ([]Trouble, error) {
	stored, err := app.Do(ctx, "HMGET", app.Key("troubles"), "state").Strings()
	if err != nil {
		return nil, err
	}
	var firing []Trouble
	for _, t := range decodeState(app, stored[0]).where(func(t *tracked) bool { return t.IsTold || !t.Kind.isCondition() }) {
		firing = append(firing, t.Trouble)
	}
	return firing, nil
}

// CountFiring returns how many troubles each event has, even if that is none.
func CountFiring(ctx context.Context, app *apps.App) (map[string]int64, error) {
	firing, err := ReadFiring(ctx, app)
	counts := map[string]int64{}
	for _, event := range Events {
		counts[string(event)] = 0
	}
	for _, t := range firing {
		counts[string(t.Event)]++
	}
	return counts, err
}
