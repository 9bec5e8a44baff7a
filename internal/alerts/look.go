package alerts

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
)

// lookupTimeout keeps a database that hangs from holding up a notice.
const lookupTimeout = 2 * time.Second

// look is one reading of an app's signs, and the state that it leads to.
type look struct {
	app   *apps.App
	pace  speed
	signs signs
	now   time.Time
	state *state
	// recipients has the alerts by Alert.recipient, once updateOutbox has read them.
	recipients map[string]*Alert
}

func newLook(ctx context.Context, app *apps.App, pace speed) (*look, error) {
	l := &look{app: app, pace: pace}
	if err := app.RunScript(ctx, readSignsScript, nil, &l.signs); err != nil {
		return nil, err
	}
	l.now, l.state = time.UnixMilli(l.signs.Now), decodeState(app, l.signs.State)
	return l, nil
}

// update brings the troubles up to date with the signs, and with this node's count of refusals.
func (l *look) update(ctx context.Context, refusals apps.Quotas) {
	undescribed := map[*tracked]incident{}
	see := func(sign incident) *tracked {
		t := l.state.track(sign, l.now)
		if t.Cleared = (time.Time{}); t.Summary == "" {
			undescribed[t] = sign
		}
		return t
	}
	for _, sign := range append(l.quotaIncidents(refusals), l.signs.Incidents...) {
		if eventOf[sign.Kind] != "" { // or it is damaged
			t := see(sign)
			t.Count, t.Last = t.Count+sign.Count, l.now
		}
	}
	present := map[*tracked]int64{}
	for _, sign := range l.conditions() {
		present[see(sign)] += sign.Count
	}
	l.describeAll(ctx, undescribed)

	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for _, t := range l.state.Troubles {
		count, isPresent := present[t]
		switch {
		case isPresent:
			t.Count = count
		case !t.Cleared.IsZero():
		case t.Kind.isCondition():
			t.Cleared = l.now
		case t.Last.Before(l.now):
			// What cannot be read goes on firing, and the next look asks again.
			if recovered, err := l.hasRecovered(ctx, t); recovered && err == nil {
				t.Cleared = l.now
			}
		}
	}
}

func (l *look) describeAll(ctx context.Context, signs map[*tracked]incident) {
	if len(signs) == 0 {
		return
	}
	var ids []string
	for t, sign := range signs {
		if t.Kind.hasMessage() {
			ids = append(ids, sign.Example)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, _ := queue.GetAll(ctx, l.app, ids) // a notice without its destination is better than none
	for t, sign := range signs {
		l.describe(t, sign, found[sign.Example])
	}
}
