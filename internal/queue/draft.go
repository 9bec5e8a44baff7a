package queue

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// maxRequestRecordBytes bounds what a fan-out can multiply one request into.
const maxRequestRecordBytes = 64 << 20

// EncodedDraft is a message.Draft as lua/lib/accept.lua takes it.
type EncodedDraft struct {
	ID         string `msgpack:"id"`
	Record     string `msgpack:"record"`
	DueTime    `msgpack:",inline"`
	Debounce   *debounce   `msgpack:"debounce,omitempty"`
	Dedup      *Dedup      `msgpack:"dedup,omitempty"`
	FlowLimits *FlowLimits `msgpack:"flow_limits,omitempty"`

	NeedsQueue bool `msgpack:"needs_queue,omitempty"`
	IsRecord   bool `msgpack:"is_record,omitempty"`
}

// DueTime is when a script is to make something due: at a time, or after a delay.
type DueTime struct {
	At    int64 `msgpack:"at,omitempty"`
	Delay int64 `msgpack:"delay,omitempty"`
}

type debounce struct {
	Key     string `msgpack:"key"`
	Quiet   int64  `msgpack:"quiet"`
	MaxWait int64  `msgpack:"max_wait"`
}

// Dedup is a deduplication key, as lua/lib/dedup.lua takes it.
type Dedup struct {
	Key    string `msgpack:"key"`
	Scope  string `msgpack:"scope"`
	Window int64  `msgpack:"window"`
}

// NewDedup returns a key of a subject's own kind, which no publisher's id can clash with.
func NewDedup(kind, text string, window time.Duration) *Dedup {
	return &Dedup{Key: digest(kind + ":" + text), Window: redisx.CeilMilliseconds(window)}
}

// First returns the id of the message that has the key, or fails with redisx.ErrNotFound.
func (d *Dedup) First(ctx context.Context, app *apps.App) (string, error) {
	return app.Do(ctx, "HGET", app.Key("dedup:"+d.Key), d.Scope).Text()
}

// FlowLimits are a flow-control key's limits, as scripts take them.
type FlowLimits struct {
	Limit  int   `msgpack:"limit,omitempty"`
	Rate   int   `msgpack:"rate,omitempty"`
	Period int64 `msgpack:"period"`
}

// Prepare gives drafts their ids, uploads their large bodies and encodes the
// rest for a script. The drafts themselves are left as they are.
func Prepare(ctx context.Context, app *apps.App, drafts []*message.Draft, full WhenFull) ([]EncodedDraft, batch.Size, error) {
	encoded := make([]EncodedDraft, len(drafts))
	for i, d := range drafts {
		encoded[i] = NewDraft(d)
		encoded[i].NeedsQueue = d.NeedsQueue
	}
	drafts, err := withBodiesDetached(ctx, app, drafts, full)
	if err != nil {
		return nil, batch.Size{}, err
	}

	size := batch.Size{Count: len(drafts)}
	for i := range encoded {
		encoded[i].Record = NewRecord(drafts[i])
		if size.Bytes += len(encoded[i].Record); size.Bytes > maxRequestRecordBytes {
			return nil, size, fmt.Errorf("%w: after fan-out, the messages' URLs, headers and small bodies pass %d bytes", redisx.ErrTooLarge, maxRequestRecordBytes)
		}
	}
	return encoded, size, nil
}

// withBodiesDetached returns copies of drafts, unless their bodies are too small for any to be detached.
func withBodiesDetached(ctx context.Context, app *apps.App, drafts []*message.Draft, full WhenFull) ([]*message.Draft, error) {
	bytes := 0
	for _, d := range drafts {
		bytes += len(d.Body)
	}
	if bytes <= MaxInlineBody {
		return drafts, nil
	}
	copies, contents := make([]*message.Draft, len(drafts)), make([]*message.Content, len(drafts))
	for i, d := range drafts {
		copies[i] = new(*d)
		contents[i] = &copies[i].Content
	}
	return copies, DetachBodies(ctx, app, full, contents...)
}

// NewDraft encodes all but the record.
func NewDraft(d *message.Draft) EncodedDraft {
	encoded := EncodedDraft{DueTime: NewDueTime(d.NotBefore, d.Delay), FlowLimits: NewFlowLimits(d.Flow)}
	if d.Webhook == nil {
		encoded.ID = message.NewMessageID()
	} else {
		encoded.ID, encoded.IsRecord = d.Webhook.NewMessageID(), d.Webhook.IsRecord()
	}

	var endpoint string
	if d.Group != "" {
		endpoint = digest(d.URL)
	}
	if d.Debounce.Key != "" {
		encoded.Debounce = &debounce{digest(d.Debounce.Key) + endpoint, redisx.CeilMilliseconds(d.Debounce.Quiet), redisx.CeilMilliseconds(d.Debounce.MaxWait)}
	}
	if d.Dedup.ID != "" {
		encoded.Dedup = &Dedup{DedupKey(d.Dedup.ID), endpoint, redisx.CeilMilliseconds(d.Dedup.Window)}
	} else if d.Dedup.ByContent {
		encoded.Dedup = &Dedup{digest("content:" + d.Fingerprint()), "", redisx.CeilMilliseconds(d.Dedup.Window)}
	}
	return encoded
}

// NewFlowLimits returns nil if there is no flow control.
func NewFlowLimits(flow *message.Flow) *FlowLimits {
	if flow == nil {
		return nil
	}
	return &FlowLimits{flow.Parallelism, flow.Rate, redisx.CeilMilliseconds(flow.Period)}
}

// NewDueTime uses delay only if at is zero.
func NewDueTime(at time.Time, delay time.Duration) DueTime {
	if at.IsZero() {
		return DueTime{Delay: redisx.CeilMilliseconds(delay)}
	}
	return DueTime{At: at.UnixMilli()}
}

// DedupKey is the name under which a deduplication id is stored.
func DedupKey(id string) string {
	return digest("id:" + id)
}

// digest makes a short name that is safe in any key.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}
