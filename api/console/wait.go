package console

import (
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
)

// wait says why a message has not been sent yet.
type wait struct {
	Reason string
	Until  time.Time // if time alone will end it
	Link   string    // to what holds it
}

func (p *page) explainWait(m *message.Message) (*wait, error) {
	if m.NotBefore.After(time.Now()) {
		if m.Retried > 0 {
			return &wait{Reason: fmt.Sprintf("It is backing off before retry %d of %d.", m.Retried, m.Retries), Until: m.NotBefore}, nil
		}
		return &wait{Reason: "It is waiting out its delay.", Until: m.NotBefore}, nil
	}
	lane, err := lanes.WhyWaiting(p.Ctx(), p.App, m.ID)
	if lane == nil {
		return &wait{Reason: "It is due, and goes to the next free worker."}, err
	}
	w := describeWait(m, lane)
	if w.Link != "" {
		w.Link = p.console.local(w.Link)
	}
	if lane.Ahead == 0 {
		w.Reason += " This message is next."
	} else {
		w.Reason += fmt.Sprintf(" It is behind %s.", plural(int64(lane.Ahead), "other message"))
	}
	return w, nil
}

func describeWait(m *message.Message, h *lanes.Wait) *wait {
	switch to := endpointOf(m); h.Kind {
	case lanes.OfQueue:
		return &wait{Reason: "The queue " + m.Queue + " " + describeLimit(h), Link: root + "/queues?q=" + escaped(m.Queue)}
	case lanes.OfFlow:
		return &wait{Reason: "The flow-control key " + m.FlowKey() + " " + describeLimit(h), Link: root + "/flow-control?q=" + escaped(m.FlowKey())}
	case lanes.OfPull:
		return &wait{Reason: "It is waiting for a consumer of " + m.PullQueue + ".", Link: root + "/pull-queues?q=" + escaped(m.PullQueue)}
	case lanes.OfPath:
		if !h.DownSince.IsZero() {
			return &wait{Reason: fmt.Sprintf("For %s, %s%s has answered every request with Retry-After, %s", span(time.Since(h.DownSince)), to.Host, to.Path, describeHold(h))}
		}
		return &wait{Reason: fmt.Sprintf("%s%s has %s open, which is its share.", to.Host, to.Path, plural(int64(h.Open), "request"))}
	default:
		if h.DownSince.IsZero() {
			return &wait{Reason: fmt.Sprintf("The host %s has %s open, which is its share.", to.Host, plural(int64(h.Open), "request"))}
		}
		return &wait{Reason: fmt.Sprintf("The host %s has refused every connection for %s, %s", to.Host, span(time.Since(h.DownSince)), describeHold(h))}
	}
}

func describeHold(h *lanes.Wait) string {
	return "so its messages are held and spend no retries. The next probe is " + relative(h.NextProbe) + "."
}

func describeLimit(h *lanes.Wait) string {
	switch {
	case h.Paused:
		return "is paused."
	case h.Rate > 0 && (h.Limit == 0 || h.Open < h.Limit):
		return fmt.Sprintf("allows %d in %s.", h.Rate, span(h.Period))
	}
	return fmt.Sprintf("allows %d at a time, and has %d under way.", h.Limit, h.Open)
}
