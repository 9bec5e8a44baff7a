package queue

import (
	"cmp"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// route is the head of a record: all that scripts know about a message.
type route struct {
	Size    int    `msgpack:"size"` // of the content, blob included
	Origin  string `msgpack:"origin,omitempty"`
	Path    string `msgpack:"path,omitempty"`
	Pull    string `msgpack:"pull,omitempty"`
	Retries int    `msgpack:"retries,omitempty"` // of a pulled message
	Blob    string `msgpack:"blob,omitempty"`
	Queue   string `msgpack:"queue,omitempty"`
	Flow    string `msgpack:"flow,omitempty"`
	HoldsUp string `msgpack:"holds_up,omitempty"`
	Run     string `msgpack:"run,omitempty"`
	// Schedule and Alert say which alerts its failure raises: a schedule's, or for a notice none.
	Schedule string `msgpack:"schedule,omitempty"`
	Alert    bool   `msgpack:"alert,omitempty"`
	// Webhook marks a delivery to a customer. Origin is then the customer's id, and Path the endpoint's.
	Webhook  bool `msgpack:"webhook,omitempty"`
	IsRepeat bool `msgpack:"is_repeat,omitempty"`
	Settles  bool `msgpack:"settles,omitempty"`
	// DeadLetter is added to a failure callback by the script that stores it.
	DeadLetter string `msgpack:"dead_letter,omitempty"`
}

// sizeStep is what a route's size is rounded up to, much as Redis's allocator rounds.
// Messages of about one size then have the same route, which a script decodes once.
const sizeStep = 64

// nowhere is the destination of a message that is never sent.
const nowhere = "-"

// NewRecord encodes a draft's route and content.
func NewRecord(d *message.Draft) string {
	content := redisx.Encode(&d.Content)
	head := route{Size: len(content), Queue: d.Queue, Flow: d.FlowKey(), HoldsUp: d.HoldsUp, Alert: d.IsNotice()}
	if d.ReplayOf == "" {
		head.Schedule = d.ScheduleID
	}
	switch {
	case d.PullQueue != "":
		head.Pull, head.Retries = d.PullQueue, d.Retries
	case d.Webhook != nil && d.Webhook.IsRecord():
		head.Origin, head.Path = nowhere, nowhere
	case d.Webhook != nil:
		head.Origin, head.Path, head.Webhook = d.Webhook.Customer, d.Webhook.Endpoint, true
		head.IsRepeat, head.Settles = d.Webhook.IsRepeat, d.Webhook.Settles
	default:
		// Short digests keep records small. Two that collide would only share a lane.
		url := d.Destination()
		head.Origin, head.Path = digest(url.Origin)[:8], digest(url.Origin + url.Path)[:8]
	}
	if d.Run != nil {
		head.Run = d.Run.Key
	}
	if d.Blob != nil {
		head.Blob = d.Blob.ID
		head.Size += d.Blob.Size
	}
	head.Size = (head.Size + sizeStep - 1) / sizeStep * sizeStep
	return redisx.Encode(&head) + content
}

// record is a stored message. The script that stores it adds all before the route.
type record struct {
	firstEntry string
	firstDue   int64
	route      route
	content    message.Content
}

// decodeRecord gives a record that cannot be read a content that says so, with as
// much as its route tells.
func decodeRecord(packed, knownDamage string) *record {
	var r record
	if err := redisx.Decode(packed, nil /* format */, &r.firstEntry, &r.firstDue, &r.route, &r.content); err != nil {
		r.content = DamagedContent(cmp.Or(knownDamage, "the message's record in the store is damaged"))
		r.content.Queue, r.content.PullQueue = r.route.Queue, r.route.Pull
		if r.route.Run != "" {
			r.content.Run = &message.RunLink{Key: r.route.Run, Role: message.StepDelivery}
		}
		if r.route.Webhook {
			r.content.Webhook = &message.WebhookLink{Customer: r.route.Origin, Endpoint: r.route.Path}
		}
		r.firstEntry = cmp.Or(r.firstEntry, "1-0")
	}
	r.content.SourceDeadLetter = cmp.Or(r.content.SourceDeadLetter, r.route.DeadLetter)
	return &r
}

// DamagedContent has a method only because the API's clients expect one.
func DamagedContent(damage string) message.Content {
	return message.Content{Request: message.Request{Method: http.MethodPost}, Damage: damage}
}

// View is a message as lua/lib/messages.lua describes it.
type View struct {
	ID         string
	Record     string
	Phase      message.Phase
	Due        int64
	LastEntry  string
	Retried    int
	LostLeases int
	DeadLetter string
	Damage     string
	HasTurn    bool // in its queue
}

// Message decodes the view.
func (v *View) Message() *message.Message {
	return v.messageOf(decodeRecord(v.Record, v.Damage))
}

func (v *View) messageOf(r *record) *message.Message {
	return &message.Message{
		Content:   r.content,
		ID:        v.ID,
		CreatedAt: redisx.EntryTime(r.firstEntry),
		NotBefore: time.UnixMilli(v.Due),
		UpdatedAt: redisx.EntryTime(v.LastEntry),
		Phase:     v.Phase,
		Retried:   v.Retried,
		HoldsUp:   r.route.HoldsUp,

		DeadLetterID: v.DeadLetter,
	}
}

// ResponseOf decodes a stored response, which may be empty.
func ResponseOf(packed string) (response message.Response) {
	if packed != "" && redisx.Decode(packed, &response) != nil {
		return message.Response{Failure: "the response in the store is damaged"}
	}
	response.Header = message.TextHeader(response.Header) // a stored one may be Latin-1
	return response
}
