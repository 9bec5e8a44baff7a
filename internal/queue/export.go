package queue

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// DedupItem is a deduplication key in an export.
type DedupItem struct {
	Key     string            `msgpack:"key"`
	Expires int64             `msgpack:"expires"`
	IDs     map[string]string `msgpack:"ids"` // by scope
}

// DebounceItem is a debounce key in an export.
type DebounceItem struct {
	Key       string `msgpack:"key"`
	Expires   int64  `msgpack:"expires"`
	MessageID string `msgpack:"message_id"`
	Deadline  int64  `msgpack:"deadline"`
}

// BlobItem is a large body in an export.
type BlobItem struct {
	ID   string `msgpack:"id"`
	Body []byte `msgpack:"body"`
}

// Item is a message or a dead letter in an export.
type Item struct {
	ID         string          `msgpack:"id"`
	Content    message.Content `msgpack:"content"`
	Created    int64           `msgpack:"created"`
	Due        int64           `msgpack:"due"`
	Retried    int             `msgpack:"retried,omitempty"`
	HasTurn    bool            `msgpack:"has_turn,omitempty"` // in its queue
	HoldsUp    string          `msgpack:"holds_up,omitempty"`
	DeadLetter *DeadLetterItem `msgpack:"dead_letter,omitempty"`
}

// DeadLetterItem is what a dead letter adds to its message.
type DeadLetterItem struct {
	ID       string           `msgpack:"id"`
	Response message.Response `msgpack:"response"`
}

// ExportDedups emits the deduplication keys.
func ExportDedups(ctx context.Context, app *apps.App, emit func(*DedupItem) error) error {
	return exportExpiring(ctx, app, "dedup:", "HGETALL", func(name string, pairs []string, expires int64) error {
		item := &DedupItem{Key: name, Expires: expires, IDs: map[string]string{}}
		for pair := range slices.Chunk(pairs, 2) {
			item.IDs[pair[0]] = pair[1]
		}
		return emit(item)
	})
}

// ExportDebounces emits the debounce keys.
func ExportDebounces(ctx context.Context, app *apps.App, emit func(*DebounceItem) error) error {
	return exportExpiring(ctx, app, "debounce:", "GET", func(name string, value []string, expires int64) error {
		item := &DebounceItem{Key: name, Expires: expires}
		if !app.Readable("debounce key", name, value[0], &item.MessageID, &item.Deadline) {
			return nil
		}
		return emit(item)
	})
}

func exportExpiring(ctx context.Context, app *apps.App, prefix, read string, emit func(name string, value []string, expires int64) error) error {
	return app.ScanKeys(ctx, prefix+"*", func(keys []string) error {
		var reads []redisx.Command
		for _, key := range keys {
			reads = append(reads, redisx.Command{read, key}, redisx.Command{"PEXPIRETIME", key})
		}
		replies, err := app.Snapshot(ctx, reads...)
		for i := 0; err == nil && i < len(keys); i++ {
			value, _ := replies[2*i].Strings()
			if expires, _ := replies[2*i+1].Int(); expires > 0 && len(value) > 0 {
				err = emit(strings.TrimPrefix(keys[i], app.Key(prefix)), value, expires)
			}
		}
		return err
	})
}

// Export emits the messages that were unfinished at a moment, which the history must still cover.
// Those of queues come last and in order, so that an import that is cut off has stored the front of each.
func Export(ctx context.Context, app *apps.App, moment time.Time, emit func(*Item) error) error {
	var queued []place
	err := scanUnfinished(ctx, app, moment, func(views []View) error {
		for _, v := range views {
			if item := v.item(moment); item.Content.Queue != "" || item.Content.PullQueue != "" {
				queued = append(queued, place{item.ID, item.Due, item.Retried, item.HasTurn})
			} else if err := emit(item); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(queued, place.compare)
	for page := range slices.Chunk(queued, redisx.ScriptLimit.Count) {
		if err := exportPlaces(ctx, app, page, moment, emit); err != nil {
			return err
		}
	}
	return nil
}

// place is where the scan found a message in its queue. It is all that is held of one until its turn to be emitted.
type place struct {
	id      string
	due     int64
	retried int
	hasTurn bool
}

// compare gives the order in which the restored messages are sent.
func (p place) compare(other place) int {
	switch {
	case p.hasTurn == other.hasTurn:
		return cmp.Or(cmp.Compare(p.due, other.due), strings.Compare(p.id, other.id))
	case p.hasTurn:
		return -1
	}
	return 1
}

func exportPlaces(ctx context.Context, app *apps.App, page []place, moment time.Time, emit func(*Item) error) error {
	ids, places := make([]string, len(page)), make(map[string]place, len(page))
	for i, p := range page {
		ids[i], places[p.id] = p.id, p
	}
	views, err := Views(ctx, app, ids)
	for i := 0; err == nil && i < len(views); i++ {
		item, p := views[i].item(moment), places[views[i].ID]
		item.Due, item.Retried, item.HasTurn = p.due, p.retried, p.hasTurn
		err = emit(item)
	}
	return err
}

// item describes the message as waiting. Due times restore a queue's order, so
// one that has had its turn there goes back to the time at which it joined. If it
// has been waiting for a retry since before the moment, it keeps the turn instead.
func (v *View) item(moment time.Time) *Item {
	r := decodeRecord(v.Record, v.Damage)
	created := redisx.EntryTime(r.firstEntry).UnixMilli()
	item := &Item{ID: v.ID, Content: r.content, Created: created, Due: v.Due, Retried: v.Retried, HoldsUp: r.route.HoldsUp}

	// One that waits without the turn has only been moved.
	hadTurn := v.LastEntry != r.firstEntry && v.Phase != message.Cancelled && (v.Phase != message.Waiting || v.HasTurn)
	if hadTurn && r.route.Queue != "" {
		item.HasTurn = v.Phase == message.Waiting && v.Retried > 0 && redisx.EntryTime(v.LastEntry).Before(moment)
		if !item.HasTurn {
			item.Due = min(item.Due, r.firstDue)
		}
	}
	if r.route.Pull != "" && v.Phase != message.Waiting && v.Phase != message.Cancelled {
		item.Due = min(r.firstDue, moment.UnixMilli()) // no receipt is good in the new store
	}
	return item
}
