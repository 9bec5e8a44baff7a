package scheduler

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// idleAppsPerSweep fixes what a primary's idle apps cost, however many they are.
	idleAppsPerSweep = 200
	// checksPerPipeline bounds how long a publish waits behind a sweep.
	checksPerPipeline = 50
	// contactGap is a silence long enough to have kept workers from renewing.
	contactGap = 3 * loop.Poll
	// A node sweeps again once it has written this part of the memory that is left.
	sweepsPerHeadroom = 8
	minWriteAllowance = 64 << 10
	// blockedPoll is short so that publishing resumes soon after it can.
	blockedPoll = 200 * time.Millisecond
)

var (
	//go:embed check.lua
	checkLua    string
	checkScript = redisx.NewSource(checkLua)
)

// shard is a primary and its apps. Each is swept apart, so one that hangs delays no other.
type shard struct {
	primary redisx.Server
	// The scheduler's mutex guards these two.
	apps     []*apps.App
	headroom int64

	nextIdle                  int
	contactSince, lastContact time.Time
}

// appCheck is the result of check.lua.
type appCheck struct {
	Now          int64 `msgpack:"now"`
	Format       int   `msgpack:"format"`
	HadReplicas  bool  `msgpack:"had_replicas"`
	PendingBytes int64 `msgpack:"pending_bytes"`
	DeadBytes    int64 `msgpack:"dead_bytes"`
	HistoryBytes int64 `msgpack:"history_bytes"`
	TopicsBytes  int64 `msgpack:"topics_bytes"`
	ValuesBytes  int64 `msgpack:"values_bytes"`
	ConfigBytes  int64 `msgpack:"config_bytes"`

	NextClaim      int64 `msgpack:"claim"`
	NextTimer      int64 `msgpack:"timer"`
	NextTick       int64 `msgpack:"tick"`
	NextExpiry     int64 `msgpack:"lease"`
	NextAbandoned  int64 `msgpack:"staged"`
	NextRunMove    int64 `msgpack:"run_move"`
	OldestHistory  int64 `msgpack:"history"`
	NextTask       int64 `msgpack:"task"`
	NextErasure    int64 `msgpack:"erasure"`
	OldestIdleLane int64 `msgpack:"idle_lane"`
	HasTopics      bool  `msgpack:"topics"`
	HasSigns       bool  `msgpack:"trouble"`
	HasValues      bool  `msgpack:"values"`

	Letters []letterCheck `msgpack:"letters"`
}

// until returns the wait for one of the check's times.
func (c *appCheck) until(at int64) time.Duration {
	if at == 0 {
		return loop.Never
	}
	return time.UnixMilli(at).Sub(time.UnixMilli(c.Now))
}

func (c *appCheck) isOlder(at int64, age time.Duration) bool {
	return c.until(at) <= -age
}

// startSweeps finds which apps are on which primary, and has each primary swept.
func (s *Scheduler) startSweeps(ctx context.Context) {
	placed, err := s.Store.AppsByPrimary(ctx)
	if err != nil {
		s.blockAll(s.Store.Apps(), err)
		return
	}
	shards := map[redisx.Server]*shard{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.shards {
		old.apps = nil
	}
	for primary, list := range placed {
		sh := cmp.Or(s.shards[primary], &shard{primary: primary, headroom: math.MaxInt64})
		shards[primary], sh.apps = sh, list
		s.sweeps.After(sh, 0)
	}
	s.shards = shards
	s.allowWrites()
}

// allowWrites needs the mutex held.
func (s *Scheduler) allowWrites() {
	headroom := int64(math.MaxInt64)
	for _, sh := range s.shards {
		headroom = min(headroom, sh.headroom)
	}
	s.Store.SignalFillingAfter(max(headroom/sweepsPerHeadroom, minWriteAllowance))
}

// sweep checks a primary's active apps and some of its idle ones, and then applies
// the memory limits to all of them.
func (s *Scheduler) sweep(ctx context.Context, sh *shard) (time.Duration, error) {
	s.mu.Lock()
	all := sh.apps
	s.mu.Unlock()
	if len(all) == 0 {
		return loop.Never, nil
	}

	primary, err := s.Store.ReadPrimary(ctx, sh.primary)
	if err == nil {
		err = s.checkApps(ctx, sh, primary, sh.choose(all))
	}
	if err != nil {
		if ctx.Err() == nil {
			s.blockAll(all, err) // which spares each publish the wait for a timeout
		}
		return blockedPoll, nil
	}

	primary.SetApps(all, func(app *apps.App) apps.Usage { return *s.states.Of(app).usage.Load() })
	headroom, blocked := s.applyLimits(ctx, primary)
	s.mu.Lock()
	defer s.mu.Unlock()
	sh.headroom = headroom
	if s.allowWrites(); blocked {
		return blockedPoll, nil
	}
	return loop.Never, nil
}

// choose returns the active apps, and the idle ones whose turn it is.
func (sh *shard) choose(all []*apps.App) (chosen []*apps.App) {
	now, first := time.Now(), sh.nextIdle%len(all)
	for i, app := range all {
		if app.NeedsCheck(now) || (i-first+len(all))%len(all) < idleAppsPerSweep {
			chosen = append(chosen, app)
		}
	}
	sh.nextIdle = first + idleAppsPerSweep
	return chosen
}

// checkApps fails only if no app could be checked, as one app's trouble must not block the others.
func (s *Scheduler) checkApps(ctx context.Context, sh *shard, primary *apps.Primary, chosen []*apps.App) (failure error) {
	answered := false
	for some := range slices.Chunk(chosen, checksPerPipeline) {
		var replies []redisx.Reply
		if answered || failure == nil {
			replies = s.Store.RunOnEach(ctx, checkScript, some, func(*apps.App) any { return nil })
		}
		for i, app := range some {
			if replies == nil {
				app.CheckOnce()
				continue
			}
			packed, err := replies[i].Text()
			if err != nil && !errors.Is(err, redisx.ErrDamaged) {
				app.CheckOnce()
				failure = err
				continue
			}
			answered = true
			contact := sh.noteContact(time.Now())
			if check := new(appCheck); app.Readable("the check of", app.Name(), packed, check) {
				s.startJobs(app, check, contact)
				if check.Format == s.Store.Format() && !check.HadReplicas {
					primary.RememberReplicas(ctx, app)
				}
			}
		}
	}
	if answered {
		return nil
	}
	return failure
}

// startJobs tells each job when the app next has work for it.
func (s *Scheduler) startJobs(app *apps.App, c *appCheck, contact time.Duration) {
	usage := apps.Usage{Pending: c.PendingBytes, Dead: c.DeadBytes, Topics: c.TopicsBytes, Values: c.ValuesBytes, History: c.HistoryBytes, Config: c.ConfigBytes}
	s.states.Of(app).usage.Store(&usage)
	app.NoteUsage(usage)
	s.alerts.Consider(app, c.HasSigns || min(c.until(c.NextClaim), c.until(c.NextTimer), c.until(c.NextTick)) <= 0)
	if app.Stopped() != nil {
		return
	}
	if c.Format != s.Store.Format() {
		app.Expect(apps.Timer, 0) // any script reports that, and sets a lost app up again
	}
	claim, timer, tick := c.until(c.NextClaim), c.until(c.NextTimer), c.until(c.NextTick)
	app.Expect(apps.Ready, claim)
	app.Expect(apps.Timer, timer)
	app.Expect(apps.Tick, tick)
	app.Expect(apps.Task, c.until(c.NextTask))
	if c.until(c.NextErasure) <= 0 {
		s.erasures.After(app, 0)
	}
	if c.NextExpiry != 0 || c.NextAbandoned != 0 || min(claim, timer, tick) <= 0 {
		app.MarkActive()
	}

	// Leases run down while Redis is away, through no fault of their workers. After a
	// whole lease of unbroken contact, every live worker has renewed.
	if c.until(c.NextExpiry) <= 0 && contact >= queue.LeaseDuration {
		s.states.Of(app).reapAsOf.Store(c.Now)
		s.reaping.After(app, 0)
	}
	if c.until(c.NextAbandoned) <= 0 {
		s.abandoned.After(app, 0)
	}
	s.startTrimming(app, c)
}

// noteContact returns how long contact has been unbroken.
func (sh *shard) noteContact(now time.Time) time.Duration {
	if now.Sub(sh.lastContact) > contactGap {
		sh.contactSince = now
	}
	sh.lastContact = now
	return now.Sub(sh.contactSince)
}
