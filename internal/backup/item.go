package backup

import (
	"cmp"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/apply"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/internal/vector"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/workflow"
)

// Item is one part of an app's export. Exactly one field is set. The tags are
// the export format: add fields freely, but never reuse or retype a tag. Times
// are Unix milliseconds.
type Item struct {
	// App comes first, unless neither the registry nor HTTP_TOKENS had the app.
	App        *admin.Item              `msgpack:"app,omitempty"`
	Keys       *apps.StoredKeys         `msgpack:"keys,omitempty"`
	Group      *groups.Group            `msgpack:"group,omitempty"`
	Source     *sources.Source          `msgpack:"source,omitempty"`
	Lane       *lanes.Item              `msgpack:"lane,omitempty"`
	Dedup      *queue.DedupItem         `msgpack:"dedup,omitempty"`
	Debounce   *queue.DebounceItem      `msgpack:"debounce,omitempty"`
	Value      *kv.Item                 `msgpack:"value,omitempty"`
	Topic      *topics.Item             `msgpack:"topic,omitempty"`
	Record     *topics.RecordItem       `msgpack:"record,omitempty"`
	EventType  *webhooks.EventTypeItem  `msgpack:"event_type,omitempty"`
	Portal     *webhooks.PortalSettings `msgpack:"portal,omitempty"`
	Credential *credentials.Credential  `msgpack:"credential,omitempty"`
	Alert      *alerts.Alert            `msgpack:"alert,omitempty"`
	Applied    []*apply.Record          `msgpack:"applied,omitempty"`
	// ListOrSet is apart from Value so that a duepost that would misread it refuses the file.
	ListOrSet *kv.Item `msgpack:"list_or_set,omitempty"`
	// A Customer comes before its webhooks.
	Customer *webhooks.CustomerItem `msgpack:"customer,omitempty"`
	Erasure  *webhooks.ErasureItem  `msgpack:"erasure,omitempty"`
	// A Blob comes before the first schedule, run or message that refers to it.
	Blob     *queue.BlobItem `msgpack:"blob,omitempty"`
	Schedule *schedules.Item `msgpack:"schedule,omitempty"`
	Run      *workflow.Item  `msgpack:"run,omitempty"`
	Message  *queue.Item     `msgpack:"message,omitempty"`
	// A VectorIndex comes before its Vectors.
	VectorIndex *vector.IndexItem `msgpack:"vector_index,omitempty"`
	Vectors     *vector.PageItem  `msgpack:"vectors,omitempty"`
}

const (
	tokensKind        = "tokens"
	vectorIndexesKind = "vector indexes"
)

// countIn adds what the item holds to the counts by kind.
func (i *Item) countIn(counts map[string]int) {
	switch {
	case i.App != nil:
		counts[i.Kind()] += len(i.App.Tokens)
	case i.Vectors != nil:
		counts[i.Kind()] += len(i.Vectors.Vectors)
	case i.Customer == nil:
		counts[i.Kind()] += max(1, len(i.Applied))
	case !i.isOperator():
		counts[i.Kind()]++
		counts["customers' endpoints"] += len(i.Customer.Endpoints)
	case len(i.Customer.Endpoints) > 0:
		counts[i.Kind()] += len(i.Customer.Endpoints)
	}
}

func itemOfKey(key *kv.Item) *Item {
	if key.IsListOrSet() {
		return &Item{ListOrSet: key}
	}
	return &Item{Value: key}
}

func (i *Item) durableKey() *kv.Item {
	return cmp.Or(i.Value, i.ListOrSet)
}

func (i *Item) isOperator() bool {
	return i.Customer != nil && i.Customer.Customer.ID == webhooks.Operator
}

// Kind names what the item is, in the plural, for a summary.
func (i *Item) Kind() string {
	switch {
	case i.App != nil:
		return tokensKind
	case i.Keys != nil:
		return "key sets"
	case i.Group != nil:
		return "URL groups"
	case i.Source != nil:
		return "sources"
	case i.Lane != nil && i.Lane.Kind == lanes.OfQueue:
		return "queues"
	case i.Lane != nil && i.Lane.Kind == lanes.OfPull:
		return "pull queues"
	case i.Topic != nil:
		return "topics"
	case i.Record != nil:
		return "topic records"
	case i.VectorIndex != nil:
		return vectorIndexesKind
	case i.Vectors != nil:
		return "vectors"
	case i.Lane != nil:
		return "flow-control keys"
	case i.Dedup != nil:
		return "deduplication keys"
	case i.Debounce != nil:
		return "debounce keys"
	case i.durableKey() != nil && i.durableKey().First:
		return "durable keys"
	case i.durableKey() != nil:
		return "further parts of durable keys"
	case i.Credential != nil:
		return "credentials"
	case i.Alert != nil:
		return "alerts"
	case i.Applied != nil:
		return "records of applied files"
	case i.Portal != nil:
		return "portal settings"
	case i.EventType != nil:
		return "event types"
	case i.isOperator():
		return "operational endpoints"
	case i.Customer != nil:
		return "customers"
	case i.Erasure != nil:
		return "pending erasures"
	case i.Blob != nil:
		return "large bodies"
	case i.Run != nil:
		return "workflow runs"
	case i.Schedule != nil:
		return "schedules"
	case i.Message != nil && i.Message.DeadLetter != nil && i.Message.Content.Webhook != nil:
		return "failed webhooks"
	case i.Message != nil && i.Message.DeadLetter != nil:
		return "dead letters"
	case i.Message != nil:
		return "messages"
	}
	return ""
}
