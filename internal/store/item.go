package store

import "github.com/duepost/duepost/internal/message"

// Item is one part of an app's export. Exactly one field is set. The tags are
// the export format: add fields freely, but never reuse or retype a tag. Times
// are Unix milliseconds.
type Item struct {
	Keys     *storedKeys    `msgpack:"keys,omitempty"`
	Group    *message.Group `msgpack:"group,omitempty"`
	Lane     *laneItem      `msgpack:"lane,omitempty"`
	Dedup    *dedupItem     `msgpack:"dedup,omitempty"`
	Debounce *debounceItem  `msgpack:"debounce,omitempty"`
	Value    *valueItem     `msgpack:"value,omitempty"`
	Topic    *topicItem     `msgpack:"topic,omitempty"`
	Record   *recordItem    `msgpack:"record,omitempty"`
	// A Blob comes before the first schedule, run or message that refers to it.
	Blob     *blobItem     `msgpack:"blob,omitempty"`
	Schedule *scheduleItem `msgpack:"schedule,omitempty"`
	Run      *runItem      `msgpack:"run,omitempty"`
	Message  *messageItem  `msgpack:"message,omitempty"`
}

// Kind names what the item is, in the plural, for a summary.
func (i *Item) Kind() string {
	switch {
	case i.Keys != nil:
		return "key sets"
	case i.Group != nil:
		return "URL groups"
	case i.Lane != nil && i.Lane.Kind == QueueLane:
		return "queues"
	case i.Lane != nil && i.Lane.Kind == PullLane:
		return "pull queues"
	case i.Topic != nil:
		return "topics"
	case i.Record != nil:
		return "topic records"
	case i.Lane != nil:
		return "flow-control keys"
	case i.Dedup != nil:
		return "deduplication keys"
	case i.Debounce != nil:
		return "debounce keys"
	case i.Value != nil && i.Value.First:
		return "durable keys"
	case i.Value != nil:
		return "further parts of durable keys"
	case i.Blob != nil:
		return "large bodies"
	case i.Run != nil:
		return "workflow runs"
	case i.Schedule != nil:
		return "schedules"
	case i.Message != nil && i.Message.DeadLetter != nil:
		return "dead letters"
	case i.Message != nil:
		return "messages"
	}
	return ""
}
