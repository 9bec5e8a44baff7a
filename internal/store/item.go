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

type laneItem struct {
	Kind   LaneKind   `msgpack:"kind"`
	Name   string     `msgpack:"name"`
	Fields laneFields `msgpack:"fields"`
}

type dedupItem struct {
	Key     string            `msgpack:"key"`
	Expires int64             `msgpack:"expires"`
	IDs     map[string]string `msgpack:"ids"` // by scope
}

type debounceItem struct {
	Key       string `msgpack:"key"`
	Expires   int64  `msgpack:"expires"`
	MessageID string `msgpack:"message_id"`
	Deadline  int64  `msgpack:"deadline"`
}

type blobItem struct {
	ID   string `msgpack:"id"`
	Body []byte `msgpack:"body"`
}

type scheduleItem struct {
	ID       string       `msgpack:"id"`
	Plan     message.Plan `msgpack:"plan"`
	Created  int64        `msgpack:"created"`
	NextTick int64        `msgpack:"next_tick,omitempty"` // absent while paused
}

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

type deadLetterItem struct {
	ID       string           `msgpack:"id"`
	Response message.Response `msgpack:"response"`
}

// valueItem is a durable key, or a part of a large hash or sorted set.
type valueItem struct {
	Name    string `msgpack:"name"`
	First   bool   `msgpack:"first,omitempty"`
	Expires int64  `msgpack:"expires,omitempty"`
	Type    string `msgpack:"type"`
	// Parts is a string, or a hash's fields and values, or members and their scores.
	Parts []string `msgpack:"parts"`
}

// topicItem comes before the topic's records.
type topicItem struct {
	Name      string           `msgpack:"name"`
	First     int64            `msgpack:"first"`
	Awaited   bool             `msgpack:"awaited,omitempty"`   // it has readers, but does not exist yet
	Committed map[string]int64 `msgpack:"committed,omitempty"` // by group
}

type recordItem struct {
	Topic     string         `msgpack:"topic"`
	Offset    int64          `msgpack:"offset"`
	Timestamp int64          `msgpack:"timestamp"`
	Record    message.Record `msgpack:"record"`
}
