package store

import (
	"context"
	"crypto/rand"
	"embed"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/store/bundle"
	"github.com/duepost/duepost/internal/store/conn"
)

//go:embed lua
var luaSources embed.FS

// callTimeout bounds a call with all its re-sends. It is well below how long
// scripts keep their replies.
const callTimeout = 5 * time.Second

var (
	advanceRunsScript       = newScript("advance_runs").confirmed()
	cancelScript            = newScript("cancel")
	claimScript             = newScript("claim")
	commitOffsetsScript     = newScript("commit_offsets")
	configureLaneScript     = newScript("configure_lane")
	confirmSentScript       = newScript("confirm_sent")
	confirmedLockScript     = newScript("lock").confirmed()
	consumeScript           = newScript("consume")
	deleteDeadLettersScript = newScript("delete_dead_letters")
	deleteScheduleScript    = newScript("delete_schedule")
	dueSchedulesScript      = newScript("due_schedules")
	explainWaitScript       = newScript("explain_wait")
	fetchScript             = newScript("fetch")
	findOffsetScript        = newScript("find_offset")
	finishScript            = newScript("finish")
	fireSchedulesScript     = newScript("fire_schedules")
	forceBlobScript         = newScript("force_blob")
	forgetLanesScript       = newScript("forget_lanes")
	lockScript              = newScript("lock")
	pauseScheduleScript     = newScript("pause_schedule")
	probeScript             = newScript("probe")
	produceScript           = newScript("produce").confirmed()
	promoteScript           = newScript("promote")
	publishScript           = newScript("publish").confirmed()
	putScheduleScript       = newScript("put_schedule").confirmed()
	readBacklogScript       = newScript("read_backlog")
	readKeysScript          = newScript("read_keys")
	readMessagesScript      = newScript("read_messages")
	readSchedulesScript     = newScript("read_schedules")
	readValuesScript        = newScript("read_values")
	reapScript              = newScript("reap")
	receiveScript           = newScript("receive")
	renewScript             = newScript("renew")
	replaceKeysScript       = newScript("replace_keys")
	rescheduleScript        = newScript("reschedule")
	restoreMessagesScript   = newScript("restore_messages").confirmed()
	restoreRunScript        = newScript("restore_run").confirmed()
	retryDeadLettersScript  = newScript("retry_dead_letters").confirmed()
	rotateKeysScript        = newScript("rotate_keys").confirmed()
	runOnCacheScript        = newScript("run_on_cache")
	scanMessagesScript      = newScript("scan_messages")
	scanValuesScript        = newScript("scan_values")
	setUpAppScript          = newScript("set_up_app")
	settleRunsScript        = newScript("settle_runs")
	spendRateScript         = newScript("spend_rate")
	swapGroupScript         = newScript("swap_group").confirmed()
	trimHistoryScript       = newScript("trim_history")
	trimTopicScript         = newScript("trim_topic")
	writeValuesScript       = newScript("write_values").confirmed()
)

type script struct {
	*conn.Script
	replicated bool
}

// confirmed marks a script whose writes must reach the replicas before it answers.
func (s *script) confirmed() *script {
	s.replicated = true
	return s
}

func newScript(name string) *script {
	source, err := bundle.Script(luaSources, "lua/"+name+".lua")
	if err != nil {
		panic(err) // the sources are embedded, so any test finds this
	}
	return &script{Script: conn.NewScript(source)}
}

// run calls a script with input and decodes its results. A store that has lost
// the app's data is set up again, so that work goes on.
func (a *App) run(ctx context.Context, s *script, input any, results ...any) error {
	err := a.runOnce(ctx, s, input, results...)
	if redis.HasErrorPrefix(err, "EMPTY") {
		a.store.log.Error("the store has lost this app's data: its messages and schedules are gone; going on with the signing keys known at start",
			"app", a.name)
		if err = a.setUp(ctx); err == nil {
			err = a.runOnce(ctx, s, input, results...)
		}
	}
	err = a.store.classify(err)
	a.ReportDamage(err)
	return err
}

func (a *App) runOnce(ctx context.Context, s *script, input any, results ...any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	caller := a.store.callers.take()
	defer a.store.callers.put(caller)

	var reply string
	var err error
	if args := []any{encode(input), caller.id, caller.calls}; a.awaitsReplicas(s) {
		reply, err = a.store.redis.RunReplicated(ctx, a.minReplicas, s.Script, a.scriptKeys, args...)
	} else {
		reply, err = a.store.redis.Run(ctx, s.Script, a.scriptKeys, args...)
	}
	if err != nil {
		return err
	}
	return decode(reply, results...)
}

func (a *App) awaitsReplicas(s *script) bool {
	return s.replicated && a.minReplicas > 0
}

// A caller numbers its calls, which is how a script recognises one that the
// client has sent twice. See lua/lib/call.lua.
type caller struct {
	id    string
	calls int64
}

// callerPool reuses callers, as each has a kept reply in Redis.
type callerPool struct {
	mu   sync.Mutex
	idle []caller
}

func (p *callerPool) take() caller {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return caller{id: rand.Text(), calls: 1}
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	c.calls++
	return c
}

func (p *callerPool) put(c caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// runRefusable calls a script whose result is a refusal or nothing.
func (a *App) runRefusable(ctx context.Context, s *script, input any) error {
	var refused refusal
	if err := a.run(ctx, s, input, &refused); err != nil {
		return err
	}
	return refused.err()
}
