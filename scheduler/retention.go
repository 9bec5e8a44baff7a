package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/topics"
)

const (
	// idleLaneLifetime is how long a flow-control key, or what is known of a host,
	// is remembered after its last use.
	idleLaneLifetime = 10 * time.Minute
	// valuesInterval is between searches for expired keys, which no limit waits for.
	valuesInterval = 5 * time.Second
)

// Retention says how much of what has been dealt with is kept.
type Retention struct {
	History      time.Duration
	HistoryBytes int64         // of all apps, in the database; zero leaves it to the disk
	DeadLetters  time.Duration // zero means for ever
	Topics       time.Duration
	TopicBytes   int64 // of each
}

// startTrimming has the app drop what a check shows that it no longer keeps.
func (s *Scheduler) startTrimming(app *apps.App, c *appCheck) {
	s.startCopying(app, c)
	if c.isOlder(c.OldestHistory, s.Retention.History) {
		s.history.After(app, 0)
	}
	s.startLetters(app, c)
	s.movingRuns.After(app, c.until(c.NextRunMove))
	if c.isOlder(c.OldestIdleLane, s.laneLifetime()) {
		s.lanes.After(app, 0)
	}
	if c.HasTopics {
		s.topics.After(app, 0)
	}
	if c.HasValues {
		s.expiredValues.After(app, valuesInterval)
	}
}

func (s *Scheduler) trimHistory(ctx context.Context, app *apps.App) (more bool, err error) {
	defer app.CheckOnce() // for what it holds afterwards
	maxAge := s.Retention.History
	if app.Stopped() != nil {
		maxAge = loop.Never // none of it expires, but it still gives way to other apps' messages
	}
	limit := s.tailLimit(app)
	if s.states.Of(app).usage.Load().History > limit {
		defer s.reachLog.After(app, loop.Poll)
	}
	return history.Trim(ctx, app, maxAge, limit)
}

func (s *Scheduler) laneLifetime() time.Duration {
	return min(idleLaneLifetime, s.Retention.History)
}

func (s *Scheduler) forgetLanes(ctx context.Context, app *apps.App) (more bool, err error) {
	return lanes.ForgetIdle(ctx, app, s.laneLifetime())
}

func (s *Scheduler) forgetExpiredValues(ctx context.Context, app *apps.App) (more bool, err error) {
	state := s.states.Of(app)
	state.valuesCursor, more, err = kv.Sweep(ctx, app, state.valuesCursor)
	return more, err
}

func (s *Scheduler) trimTopics(ctx context.Context, app *apps.App) (more bool, err error) {
	more, err = topics.Trim(ctx, app, s.Retention.Topics, s.Retention.TopicBytes)
	app.ReportDamage(err)
	return more, err
}
