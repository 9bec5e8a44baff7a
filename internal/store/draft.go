package store

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// maxRequestRecordBytes bounds what a fan-out can multiply one request into.
const maxRequestRecordBytes = 64 << 20

// draft is a message.Draft as lua/lib/accept.lua takes it.
type draft struct {
	ID         string `msgpack:"id"`
	Record     string `msgpack:"record"`
	dueTime    `msgpack:",inline"`
	Debounce   *debounce   `msgpack:"debounce,omitempty"`
	Dedup      *dedup      `msgpack:"dedup,omitempty"`
	FlowLimits *flowLimits `msgpack:"flow_limits,omitempty"`
}

type dueTime struct {
	At    int64 `msgpack:"at,omitempty"`
	Delay int64 `msgpack:"delay,omitempty"`
}

type debounce struct {
	Key     string `msgpack:"key"`
	Quiet   int64  `msgpack:"quiet"`
	MaxWait int64  `msgpack:"max_wait"`
}

type dedup struct {
	Key    string `msgpack:"key"`
	Scope  string `msgpack:"scope"`
	Window int64  `msgpack:"window"`
}

type flowLimits struct {
	Limit  int   `msgpack:"limit,omitempty"`
	Rate   int   `msgpack:"rate,omitempty"`
	Period int64 `msgpack:"period"`
}

// prepare gives drafts their ids, uploads their large bodies and encodes the
// rest for a script. The drafts themselves are left as they are.
func (a *App) prepare(ctx context.Context, drafts []*message.Draft, full whenFull) ([]draft, batch.Size, error) {
	encoded := make([]draft, len(drafts))
	copies := make([]message.Draft, len(drafts))
	contents := make([]*message.Content, len(drafts))
	for i, d := range drafts {
		encoded[i], copies[i], contents[i] = newDraft(d), *d, &copies[i].Content
	}
	if err := a.detachBodies(ctx, full, contents...); err != nil {
		return nil, batch.Size{}, err
	}

	size := batch.Size{Count: len(drafts)}
	for i := range encoded {
		encoded[i].Record = newRecord(&copies[i])
		if size.Bytes += len(encoded[i].Record); size.Bytes > maxRequestRecordBytes {
			return nil, size, fmt.Errorf("%w: after fan-out, the messages' URLs, headers and small bodies pass %d bytes", redisx.ErrTooLarge, maxRequestRecordBytes)
		}
	}
	return encoded, size, nil
}

// newDraft encodes all but the record.
func newDraft(d *message.Draft) draft {
	encoded := draft{ID: message.NewMessageID(), dueTime: newDueTime(d.NotBefore, d.Delay), FlowLimits: newFlowLimits(d.Flow)}

	var endpoint string
	if d.Group != "" {
		endpoint = digest(d.URL)
	}
	if d.Debounce.Key != "" {
		encoded.Debounce = &debounce{digest(d.Debounce.Key) + endpoint, redisx.CeilMilliseconds(d.Debounce.Quiet), redisx.CeilMilliseconds(d.Debounce.MaxWait)}
	}
	if d.Dedup.ID != "" {
		encoded.Dedup = &dedup{dedupKey(d.Dedup.ID), endpoint, redisx.CeilMilliseconds(d.Dedup.Window)}
	} else if d.Dedup.ByContent {
		encoded.Dedup = &dedup{digest("content:" + d.Fingerprint()), "", redisx.CeilMilliseconds(d.Dedup.Window)}
	}
	return encoded
}

func newFlowLimits(flow *message.Flow) *flowLimits {
	if flow == nil {
		return nil
	}
	return &flowLimits{flow.Parallelism, flow.Rate, redisx.CeilMilliseconds(flow.Period)}
}

func newDueTime(at time.Time, delay time.Duration) dueTime {
	if at.IsZero() {
		return dueTime{Delay: redisx.CeilMilliseconds(delay)}
	}
	return dueTime{At: at.UnixMilli()}
}

func dedupKey(id string) string {
	return digest("id:" + id)
}

// digest makes a short name that is safe in any key.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}
