package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// dedupItem is a deduplication key in an export.
type dedupItem struct {
	Key     string            `msgpack:"key"`
	Expires int64             `msgpack:"expires"`
	IDs     map[string]string `msgpack:"ids"` // by scope
}

// debounceItem is a debounce key in an export.
type debounceItem struct {
	Key       string `msgpack:"key"`
	Expires   int64  `msgpack:"expires"`
	MessageID string `msgpack:"message_id"`
	Deadline  int64  `msgpack:"deadline"`
}

// blobItem is a large body in an export.
type blobItem struct {
	ID   string `msgpack:"id"`
	Body []byte `msgpack:"body"`
}

// messageItem is a message or a dead letter in an export.
type messageItem struct {
	ID         string          `msgpack:"id"`
	Content    message.Content `msgpack:"content"`
	Created    int64           `msgpack:"created"`
	Due        int64           `msgpack:"due"`
	Retried    int             `msgpack:"retried,omitempty"`
	HasTurn    bool            `msgpack:"has_turn,omitempty"` // in its queue
	HoldsUp    string          `msgpack:"holds_up,omitempty"`
	DeadLetter *deadLetterItem `msgpack:"dead_letter,omitempty"`
}

// deadLetterItem is what a dead letter adds to its message.
type deadLetterItem struct {
	ID       string           `msgpack:"id"`
	Response message.Response `msgpack:"response"`
}

// exportDedups emits the deduplication keys.
func (a *App) exportDedups(ctx context.Context, emit func(*dedupItem) error) error {
	return a.exportExpiring(ctx, "dedup:", "HGETALL", func(name string, pairs []string, expires int64) error {
		item := &dedupItem{Key: name, Expires: expires, IDs: map[string]string{}}
		for pair := range slices.Chunk(pairs, 2) {
			item.IDs[pair[0]] = pair[1]
		}
		return emit(item)
	})
}

// exportDebounces emits the debounce keys.
func (a *App) exportDebounces(ctx context.Context, emit func(*debounceItem) error) error {
	return a.exportExpiring(ctx, "debounce:", "GET", func(name string, value []string, expires int64) error {
		item := &debounceItem{Key: name, Expires: expires}
		if !a.Readable("debounce key", name, value[0], &item.MessageID, &item.Deadline) {
			return nil
		}
		return emit(item)
	})
}

func (a *App) exportExpiring(ctx context.Context, prefix, read string, emit func(name string, value []string, expires int64) error) error {
	return a.ScanKeys(ctx, prefix+"*", func(keys []string) error {
		var reads []redisx.Command
		for _, key := range keys {
			reads = append(reads, redisx.Command{read, key}, redisx.Command{"PEXPIRETIME", key})
		}
		replies, err := a.Transaction(ctx, reads...)
		for i := 0; err == nil && i < len(keys); i++ {
			value, _ := replies[2*i].Strings()
			if expires, _ := replies[2*i+1].Int(); expires > 0 && len(value) > 0 {
				err = emit(strings.TrimPrefix(keys[i], a.Key(prefix)), value, expires)
			}
		}
		return err
	})
}

// exportMessages emits the messages that were unfinished at a moment, which the history must still cover.
func (a *App) exportMessages(ctx context.Context, moment time.Time, emit func(*messageItem) error) error {
	return a.scanUnfinished(ctx, moment, func(views []view) error {
		for _, v := range views {
			if err := emit(v.item(moment)); err != nil {
				return err
			}
		}
		return nil
	})
}

// item describes the message as waiting. Due times restore a queue's order, so
// one that has had its turn there goes back to the time at which it joined. If it
// has been waiting for a retry since before the moment, it keeps the turn instead.
func (v *view) item(moment time.Time) *messageItem {
	r := decodeRecord(v.Record, v.Damage)
	created := redisx.EntryTime(r.firstEntry).UnixMilli()
	item := &messageItem{ID: v.ID, Content: r.content, Created: created, Due: v.Due, Retried: v.Retried, HoldsUp: r.route.HoldsUp}

	if hadTurn := v.LastEntry != r.firstEntry && v.Phase != message.Cancelled; hadTurn && r.route.Queue != "" {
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
