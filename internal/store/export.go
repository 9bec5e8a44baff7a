package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
)

// Export passes everything of the app's but its history to emit, while work goes
// on. The messages are those of one moment: the lock keeps the history from
// being trimmed, so one that ends meanwhile is still there to be read.
//
// Settings and deduplication keys are read just before that moment, so a restore
// may repeat a cron tick or let a duplicate through, but loses neither.
func (a *App) Export(ctx context.Context, emit func(*Item) error) error {
	start, err := a.Now(ctx)
	if err != nil {
		return err
	}
	server, err := a.serverRun(ctx)
	if err != nil {
		return err
	}

	// trim_history.lua reads the time from the token.
	token := fmt.Sprintf("%d:%s", start.UnixMilli(), message.NewID(""))
	err = a.whileLocked(ctx, "export", token, func(ctx context.Context) error {
		e := &exporter{App: a, emit: emit, blobs: map[string]bool{}, runs: map[string]bool{}}
		for _, step := range []func(context.Context) error{e.keys, e.groups, e.laneSettings, e.expiringKeys, e.values, e.topics, e.plans, e.unfinished} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	// A scan's cursor means nothing to another server, and would skip in silence.
	if now, err := a.serverRun(ctx); err != nil || now == server {
		return err
	}
	return errors.New("the store restarted or failed over during the export")
}

// serverRun identifies the current run of the app's primary.
func (a *App) serverRun(ctx context.Context) (string, error) {
	primary, err := a.primary(ctx)
	if err != nil {
		return "", a.store.classify(err)
	}
	info, err := conn.ReadInfo(ctx, primary)
	return info["run_id"], a.store.classify(err)
}

// Size estimates the bytes of the app's messages and dead letters.
func (a *App) Size(ctx context.Context) (int64, error) {
	usage, err := a.Usage(ctx)
	return usage.Pending + usage.Dead, err
}

type exporter struct {
	*App
	emit func(*Item) error
	// Those already emitted.
	blobs, runs map[string]bool
}

func (e *exporter) keys(ctx context.Context) error {
	keys, err := e.Keys(ctx)
	if err != nil {
		return err
	}
	stored := keys.stored()
	if stored.Redaction, err = e.readRedactionKey(ctx); err != nil {
		return err
	}
	return e.emit(&Item{Keys: &stored})
}

func (e *exporter) groups(ctx context.Context) error {
	groups, err := e.Groups(ctx)
	for i := 0; err == nil && i < len(groups); i++ {
		err = e.emit(&Item{Group: groups[i]})
	}
	return err
}

func (e *exporter) laneSettings(ctx context.Context) error {
	for _, kind := range []LaneKind{QueueLane, PullLane, FlowLane} {
		lanes, err := e.readHash(ctx, kind.hash())
		if err != nil {
			return err
		}
		for name, packed := range lanes {
			item := &laneItem{Kind: kind, Name: name}
			if !e.readable(string(kind), name, packed, &item.Fields) {
				continue
			}
			for _, count := range []string{"open", "waiting", "size", "expected"} {
				delete(item.Fields, count) // the messages bring these back
			}
			if err := e.emit(&Item{Lane: item}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *exporter) expiringKeys(ctx context.Context) error {
	primary, err := e.primary(ctx)
	if err != nil {
		return e.store.classify(err)
	}
	for cursor := uint64(0); ; {
		keys, next, err := conn.Direct(primary).Scan(ctx, cursor, e.key("de[db]*:*"), int64(scriptLimit.Count)).Result()
		if err != nil {
			return e.store.classify(err)
		}
		if err := e.emitExpiring(ctx, primary, keys); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

// emitExpiring emits a page of dedup and debounce keys.
func (e *exporter) emitExpiring(ctx context.Context, primary conn.Server, keys []string) error {
	pipe := conn.Direct(primary).Pipeline()
	values, expiries := make([]redis.Cmder, len(keys)), make([]*redis.DurationCmd, len(keys))
	for i, key := range keys {
		if strings.HasPrefix(key, e.key("dedup:")) {
			values[i] = pipe.HGetAll(ctx, key)
		} else {
			values[i] = pipe.MGet(ctx, key) // unlike GET, no error if it has expired
		}
		expiries[i] = pipe.PExpireTime(ctx, key)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return e.store.classify(err)
	}

	for i, key := range keys {
		_, name, _ := strings.Cut(strings.TrimPrefix(key, e.prefix), ":")
		item, expires := &Item{}, expiries[i].Val().Milliseconds()
		switch value := values[i].(type) {
		case *redis.MapStringStringCmd:
			if len(value.Val()) > 0 {
				item.Dedup = &dedupItem{Key: name, Expires: expires, IDs: value.Val()}
			}
		case *redis.SliceCmd:
			if packed, found := value.Val()[0].(string); found {
				item.Debounce = &debounceItem{Key: name, Expires: expires}
				if !e.readable("debounce key", name, packed, &item.Debounce.MessageID, &item.Debounce.Deadline) {
					continue
				}
			}
		}
		if expires > 0 && item.Kind() != "" {
			if err := e.emit(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *exporter) plans(ctx context.Context) error {
	for s, err := range e.Schedules(ctx) {
		if err != nil {
			return err
		}
		if s.Content.Damage != "" {
			continue // there is nothing to restore, and reading it has been logged
		}
		item := &scheduleItem{ID: s.ID, Plan: s.Plan, Created: s.CreatedAt.UnixMilli()}
		if !s.Paused {
			item.NextTick = s.NextTick.UnixMilli()
		}
		if err := e.emitWithBlob(ctx, &Item{Schedule: item}, s.Content.Blob); errors.Is(err, ErrNotFound) {
			return fmt.Errorf("schedule %s changed while it was being read: export again", s.ID)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) emitWithBlob(ctx context.Context, item *Item, blob *message.Blob) error {
	if err := e.emitBlob(ctx, blob); err != nil {
		return err
	}
	return e.emit(item)
}

// emitMessage marks a message whose body is gone as damaged, so that the rest are still exported.
func (e *exporter) emitMessage(ctx context.Context, m *messageItem) error {
	if err := e.emitBlob(ctx, m.Content.Blob); errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) {
		m.Content.Blob, m.Content.Damage = nil, "the message's body is missing from the store"
	} else if err != nil {
		return err
	}
	return e.emit(&Item{Message: m})
}

func (e *exporter) emitBlob(ctx context.Context, blob *message.Blob) error {
	if blob == nil || e.blobs[blob.ID] {
		return nil
	}
	body, err := e.Body(ctx, &message.Content{Blob: blob})
	if err != nil {
		return err
	}
	e.blobs[blob.ID] = true
	return e.emit(&Item{Blob: &blobItem{ID: blob.ID, Body: body}})
}

// unfinished emits the dead letters, the workflow runs and then the messages of one moment.
func (e *exporter) unfinished(ctx context.Context) error {
	moment, err := e.nextMillisecond(ctx)
	if err != nil {
		return err
	}
	if err := e.deadLettersBefore(ctx, moment); err != nil {
		return err
	}
	if err := e.liveRuns(ctx, moment); err != nil {
		return err
	}
	return e.scanUnfinished(ctx, moment, func(views []view) error {
		for _, v := range views {
			item := v.item(moment)
			if link := item.Content.Run; link != nil && link.Role != message.FailureCallback {
				continue
			}
			if err := e.emitMessage(ctx, item); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *exporter) deadLettersBefore(ctx context.Context, moment time.Time) error {
	query := Query{Filter: message.Filter{To: moment.Add(-time.Millisecond)}, Order: OldestFirst, Count: scriptLimit.Count}
	for {
		page, err := e.DeadLetters(ctx, query)
		for i := 0; err == nil && i < len(page.Items); i++ {
			letter, m := page.Items[i], page.Items[i].Message
			if m.Run != nil {
				if err := e.emitRun(ctx, m.Run.Key, false); err != nil {
					return err
				}
			}
			err = e.emitMessage(ctx, &messageItem{
				ID: m.ID, Content: m.Content, Created: m.CreatedAt.UnixMilli(), Due: m.NotBefore.UnixMilli(), Retried: m.Retried,
				DeadLetter: &deadLetterItem{ID: letter.ID, Response: letter.Response},
			})
		}
		if query.Cursor = page.Cursor; err != nil || page.Cursor == "" {
			return err
		}
	}
}

// item describes the message as waiting. Due times restore a queue's order, so
// one that has had its turn there goes back to the time at which it joined. If it
// has been waiting for a retry since before the moment, it keeps the turn instead.
func (v *view) item(moment time.Time) *messageItem {
	r := decodeRecord(v.Record, v.Damage)
	created := entryTime(r.firstEntry).UnixMilli()
	item := &messageItem{ID: v.ID, Content: r.content, Created: created, Due: v.Due, Retried: v.Retried, HoldsUp: r.route.HoldsUp}

	if hadTurn := v.LastEntry != r.firstEntry && v.Phase != message.Cancelled; hadTurn && r.route.Queue != "" {
		item.HasTurn = v.Phase == message.Waiting && v.Retried > 0 && entryTime(v.LastEntry).Before(moment)
		if !item.HasTurn {
			item.Due = min(item.Due, r.firstDue)
		}
	}
	if r.route.Pull != "" && v.Phase != message.Waiting && v.Phase != message.Cancelled {
		item.Due = min(r.firstDue, moment.UnixMilli()) // no receipt is good in the new store
	}
	return item
}
