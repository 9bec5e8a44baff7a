package alerts

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/queue"
)

// maxOutbox bounds what an address that stays broken can cause to wait. The oldest then go in any order.
const maxOutbox = 200

// outgoing is a notice that has not reached its alert. It is published only once the alert has no
// earlier one about the same trouble, or else a retried "firing" could arrive after its "resolved".
type outgoing struct {
	// Recipient is that of Alert.recipient.
	Recipient string        `msgpack:"recipient"`
	Troubles  []string      `msgpack:"troubles"`
	Notice    notice.Notice `msgpack:"notice"`
	// MessageID is empty until it is published.
	MessageID string `msgpack:"id,omitempty"`
}

// outbox has the oldest notice first.
type outbox []*outgoing

func (o *outgoing) isWaiting() bool {
	return o.MessageID == ""
}

func (o *outgoing) mustFollow(earlier *outgoing) bool {
	return o.Recipient == earlier.Recipient &&
		slices.ContainsFunc(o.Troubles, func(name string) bool { return slices.Contains(earlier.Troubles, name) })
}

func (box outbox) hasWaiting() bool {
	return slices.ContainsFunc(box, (*outgoing).isWaiting)
}

// due returns the notices that are to be published now.
func (box outbox) due() (due []*outgoing) {
	for i, o := range box {
		if o.isWaiting() && (len(box)-i > maxOutbox || !slices.ContainsFunc(box[:i], o.mustFollow)) {
			due = append(due, o)
		}
	}
	return due
}

// clearOutbox forgets the notices whose messages have ended, and those for an address that no alert has.
func (l *look) clearOutbox(ctx context.Context, recipients map[string]*Alert) error {
	var ids []string
	for _, o := range l.state.Outbox {
		if !o.isWaiting() {
			ids = append(ids, o.MessageID)
		}
	}
	held, err := queue.GetHeld(ctx, l.app, ids...)
	if err != nil {
		return err
	}
	l.state.Outbox = slices.DeleteFunc(l.state.Outbox, func(o *outgoing) bool {
		m := held[o.MessageID]
		isUnsent := o.isWaiting() || m != nil && (m.Phase == message.Waiting || m.Phase == message.InFlight)
		return !isUnsent || recipients[o.Recipient] == nil
	})
	return nil
}

// fillOutbox tells each alert what has changed, or all that is firing if the alert is new.
func (l *look) fillOutbox(all []*Alert) {
	changes, heard := l.state.decide(l.now, l.pace), map[string]string{}
	for _, alert := range all {
		reports := changes
		if heard[alert.Name] = alert.revision(); heard[alert.Name] != l.state.Heard[alert.Name] {
			reports = l.state.firing()
		}
		for _, r := range reports {
			if alert.wants(r.troubles[0].Event) {
				l.state.Outbox = append(l.state.Outbox, &outgoing{Recipient: alert.recipient(), Troubles: r.names(), Notice: r.notice(l.app)})
			}
		}
	}
	l.state.Heard = heard
}
