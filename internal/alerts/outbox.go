package alerts

import (
	"context"
	"maps"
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
	Recipient string `msgpack:"recipient"`
	// Troubles are digests of their keys.
	Troubles []string      `msgpack:"troubles"`
	Notice   notice.Notice `msgpack:"notice"`
	// MessageID is empty until it is published.
	MessageID string `msgpack:"id,omitempty"`
}

// outbox has the oldest notice first.
type outbox []*outgoing

func (o *outgoing) isWaiting() bool {
	return o.MessageID == ""
}

func (o *outgoing) sharesTrouble(other *outgoing) bool {
	return o.Recipient == other.Recipient &&
		slices.ContainsFunc(o.Troubles, func(name string) bool { return slices.Contains(other.Troubles, name) })
}

// takeDue returns the notices that are to be published now, and forgets those that are over maxOutbox.
func (box *outbox) takeDue() (due []*outgoing) {
	surplus := max(len(*box)-maxOutbox, 0)
	for i, o := range *box {
		if o.isWaiting() && (i < surplus || !slices.ContainsFunc((*box)[:i], o.sharesTrouble)) {
			due = append(due, o)
		}
	}
	*box = (*box)[surplus:]
	return due
}

// updateOutbox drops the notices that have ended or have lost their address, and adds the
// new ones. It returns the ids of messages that are to be cancelled once the state is stored.
func (l *look) updateOutbox(ctx context.Context, isSuspended bool) (withdrawn []string, err error) {
	all, err := readAll(ctx, l.app)
	if err != nil {
		return nil, err
	}
	l.recipients = map[string]*Alert{}
	for _, alert := range all {
		l.recipients[alert.recipient()] = alert
	}
	unsent, err := l.readUnsent(ctx)
	if err != nil {
		return nil, err
	}
	l.state.Outbox = slices.DeleteFunc(l.state.Outbox, func(o *outgoing) bool {
		return l.recipients[o.Recipient] == nil || !o.isWaiting() && unsent[o.MessageID] == nil
	})
	if l.fillOutbox(all); isSuspended {
		withdrawn = l.withdrawOverdue(unsent)
	}
	return withdrawn, nil
}

// readUnsent returns, by id, the outbox's messages that have not ended.
func (l *look) readUnsent(ctx context.Context) (map[string]*message.Message, error) {
	var ids []string
	for _, o := range l.state.Outbox {
		if !o.isWaiting() {
			ids = append(ids, o.MessageID)
		}
	}
	held, err := queue.GetHeld(ctx, l.app, ids...)
	maps.DeleteFunc(held, func(_ string, m *message.Message) bool {
		return m.Phase != message.Waiting && m.Phase != message.InFlight
	})
	return held, err
}

// fillOutbox tells each alert what has changed, or all that is firing if the alert is new.
func (l *look) fillOutbox(all []*Alert) {
	keys := map[*tracked]string{}
	for key, t := range l.state.Troubles {
		keys[t] = key
	}
	changes, heard := l.state.decide(l.now, l.pace), map[string]string{}
	for _, alert := range all {
		reports := changes
		if heard[alert.Name] = alert.revision(); heard[alert.Name] != l.state.Heard[alert.Name] {
			reports = l.state.firing()
		}
		for _, r := range reports {
			if !alert.wants(r.troubles[0].Event) {
				continue
			}
			o := &outgoing{Recipient: alert.recipient(), Notice: r.notice(l.app)}
			for _, t := range r.troubles {
				o.Troubles = append(o.Troubles, digest(keys[t]))
			}
			l.state.Outbox = append(l.state.Outbox, o)
		}
	}
	l.state.Heard = heard
}

// withdrawOverdue has the overdue notices that hold up others published afresh, and returns their
// old ids. In a suspended app nothing else would try them again.
func (l *look) withdrawOverdue(unsent map[string]*message.Message) (ids []string) {
	for i, o := range l.state.Outbox {
		m := unsent[o.MessageID]
		if m != nil && m.NotBefore.Before(l.now) && slices.ContainsFunc(l.state.Outbox[i+1:], o.sharesTrouble) {
			ids, o.MessageID = append(ids, o.MessageID), ""
		}
	}
	return ids
}
