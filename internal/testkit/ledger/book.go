package ledger

import (
	"slices"
	"sync"
	"time"
)

// Kind is the kind of request that made a message.
type Kind uint8

// The kinds. A Webhook makes a message for each endpoint, and a SourceEvent one for each route.
const (
	Single Kind = iota
	Batch
	LargeBatch
	Webhook
	SourceEvent
	kindCount
)

func (k Kind) String() string {
	return [kindCount]string{"single publishes", "batches", "large batches", "webhooks to customers", "events at a source"}[k]
}

// Plan is what was asked of one message.
type Plan struct {
	Kind Kind
	// Position is the message's place among those of its request, whose numbers are consecutive.
	Position uint16

	Delay time.Duration
	// Queue and Flow number the message's FIFO queue and flow-control key, from 1.
	// Within a queue, messages must be published in the order of their numbers.
	Queue, Flow uint16
	// FailsOnce means that the consumer refuses the first attempt.
	FailsOnce bool
	// FailsAlways means that it refuses the one retry too, which makes a dead letter.
	FailsAlways bool
}

// lastAttempt is the value of Upstash-Retried on the attempt that ends the message.
func (p Plan) lastAttempt() int {
	if p.FailsOnce || p.FailsAlways {
		return 1
	}
	return 0
}

// Receipt is one attempt, as its consumer saw it.
type Receipt struct {
	Number  int
	ID      string
	Retried int
	// Start is when the attempt arrived, and End just before it was answered.
	Start, End time.Time
	// Abandoned means that the sender hung up first, so the message is still owed.
	Abandoned bool
}

// span is a stretch of time, counted from the book's epoch. The zero span never happened.
type span struct{ start, end time.Duration }

func (s span) happened() bool { return s != span{} }

type entry struct {
	Plan
	sent         time.Duration
	attempts     [2]span // the first copy of each
	id, otherID  string  // the first id seen, and one that a failover excuses
	answered     time.Duration
	acknowledged bool
	ended        bool // its last attempt was answered
	repeated     bool // some attempt arrived twice
	republished  bool
}

// duplicate is a further copy of an attempt.
type duplicate struct {
	number, retried int
	span
}

type fault struct {
	span
	over       bool
	isFailover bool
}

// Book records what was published, what was received and when faults struck, and
// judges it. It does no I/O, so any kind of publisher or consumer can write in it.
// Messages are numbered from 0. It is safe for concurrent use.
type Book struct {
	// Margin is how long an attempt may be claimed before it arrives, or answered
	// before its outcome is stored. A fault that near may have caught it in flight.
	Margin time.Duration

	epoch time.Time

	mu          sync.Mutex
	entries     []entry
	duplicates  []duplicate
	faults      []fault
	progress    Progress
	republished int
	topic       topic
	reread      int
	events      int
	violations  Violations
}

// NewBook returns a book with room for a number of messages.
func NewBook(messages int) *Book {
	return &Book{
		Margin: DefaultMargin, epoch: time.Now(), entries: make([]entry, messages), violations: Violations{},
		topic: topic{values: map[int]string{}, groups: map[string]*group{}},
	}
}

// offset is never zero for a time since the book was made.
func (b *Book) offset(at time.Time) time.Duration { return at.Sub(b.epoch) + 1 }

// Send notes a message just before the first try to publish it.
func (b *Book) Send(number int, plan Plan, at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries[number] = entry{Plan: plan, sent: b.offset(at)}
}

// Acknowledge notes the answer that accepted a message, after a number of tries. id is
// empty if the answer gave none.
func (b *Book) Acknowledge(number int, id string, deduplicated bool, tries int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := &b.entries[number]
	e.acknowledged, e.answered = true, b.offset(time.Now())
	if id != "" {
		b.identify(number, id)
	}
	b.progress.Acknowledged++
	if !e.ended {
		b.progress.Outstanding++
	}
	if tries > 1 {
		b.republished++
		e.republished = true
	} else if deduplicated {
		b.violations.addFor(number, OwnDuplicate, "was called a duplicate when first published")
	}
}

// Receive notes an attempt, and reports whether its consumer should accept it.
func (b *Book) Receive(r Receipt) (accept bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.Number < 0 || r.Number >= len(b.entries) || b.entries[r.Number].sent == 0 || r.Retried < 0 {
		b.violations.add(Garbled, "attempt %d of message %d was never asked for", r.Retried, r.Number)
		return true
	}
	e := &b.entries[r.Number]
	b.identify(r.Number, r.ID)

	attempt := min(r.Retried, e.lastAttempt())
	if r.Retried > attempt || (attempt > 0 && !e.attempts[0].happened()) {
		b.violations.addFor(r.Number, RetrySpent, "came as retry %d, which no failure called for", r.Retried)
	}
	isLast := attempt == e.lastAttempt()

	open := span{b.offset(r.Start), b.offset(r.End)}
	if e.attempts[attempt].happened() {
		e.repeated = true
		b.duplicates = append(b.duplicates, duplicate{r.Number, attempt, open})
	} else {
		e.attempts[attempt] = open
	}
	if isLast && !r.Abandoned && !e.ended {
		if e.ended = true; e.FailsAlways {
			b.progress.Failed++
		} else {
			b.progress.Delivered++
		}
		if e.acknowledged {
			b.progress.Outstanding--
		}
	}
	return isLast && !e.FailsAlways
}

// Plan returns what was asked of a message, or the zero Plan for an unknown one.
func (b *Book) Plan(number int) Plan {
	b.mu.Lock()
	defer b.mu.Unlock()
	if number < 0 || number >= len(b.entries) {
		return Plan{}
	}
	return b.entries[number].Plan
}

// Fault notes the start of a fault that may cost duplicates, and returns the
// function that notes its end. It excuses one more copy of each attempt that was
// in flight meanwhile, so keep it short, and leave out faults that should cost none.
func (b *Book) Fault() (end func()) { return b.begin(false) }

// Failover is Fault for the loss of a primary. That may have delivered a message
// that it never acknowledged, so the publisher's next try makes a second one.
func (b *Book) Failover() (end func()) { return b.begin(true) }

func (b *Book) begin(isFailover bool) (end func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := len(b.faults)
	b.faults = append(b.faults, fault{span: span{start: b.offset(time.Now())}, isFailover: isFailover})
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.faults[i].end, b.faults[i].over = b.offset(time.Now()), true
	}
}

// Violate records a broken promise that the caller found.
func (b *Book) Violate(check Check, format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.violations.add(check, format, args...)
}

func (b *Book) violateFor(number int, check Check, format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.violations.addFor(number, check, format, args...)
}

// Progress returns the counts so far. Unlike Report, it is cheap enough to poll.
func (b *Book) Progress() Progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.progress
}

func (b *Book) identify(number int, id string) {
	e := &b.entries[number]
	wasUnacknowledgedIn := func(f fault) bool {
		return f.isFailover && (!f.over || e.sent < f.end) && (!e.acknowledged || e.answered > f.start)
	}
	switch {
	case e.id == "":
		e.id = id
	case e.id == id || e.otherID == id:
	case e.otherID == "" && slices.ContainsFunc(b.faults, wasUnacknowledgedIn):
		e.otherID = id
	default:
		b.violations.addFor(number, StoredTwice, "has a second id, %s", id)
	}
}
