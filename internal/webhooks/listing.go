package webhooks

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// listTime ends a page whose filter matches little, with an iterator to go on from.
	listTime = 2 * time.Second
	// maxPageBytes ends a page early once the content that it is to show is this large.
	maxPageBytes   = 16 << 20
	lettersPerRead = 100
	clockSkew      = time.Minute

	// failedKey begins the key of an item that only the failed list has.
	failedKey = "failed_"
)

// listing is a list of what has happened, newest first: what the history has, and after
// it the failed deliveries that have outlasted their history. An item's key is only
// its position, so no iterator leads to anything that the filter does not allow.
type listing[T any] struct {
	app *apps.App
	// filter is for the history. Of it, the failed list takes only Webhooks and From.
	filter message.Filter
	// stepsPerItem is how many steps an item usually has, as they are judged a page at a time.
	stepsPerItem int
	fromSteps    func([]history.Step) ([]listed[T], error)

	// fromFailed is given the time since which the history has lost nothing.
	fromFailed func(letters []*message.DeadLetter, wholeSince time.Time) ([]listed[T], error)
	// mayFailSince means that a delivery which failed since then can still be the last trace of an item.
	mayFailSince bool
	// notBefore is earlier than every item.
	notBefore time.Time

	order    queue.Order
	deadline time.Time
	limit    int
	found    []listed[T]
	bytes    int
	hasMore  bool
	// stoppedAt is the key to go on from, if time ran out.
	stoppedAt string
}

type listed[T any] struct {
	item  T
	key   string
	bytes int
}

func keyOfStep(step history.Step) string { return step.Position.String() }

func keyOfLetter(letter *message.DeadLetter) string { return failedKey + letter.ID }

func (l *listing[T]) page(ctx context.Context, p Paging) (page Page[T], err error) {
	if l.limit = cmp.Or(p.Limit, DefaultPageSize); l.limit < 1 || l.limit > MaxPageSize {
		return page, invalidf("limit", "must be from 1 to %d", MaxPageSize)
	} else if p.Order != "" && p.Order != Descending {
		return page, invalidf("order", "can only be %s in this list", Descending)
	}
	after, isBackwards := strings.CutPrefix(p.Iterator, backwards)
	if isBackwards {
		l.order = queue.OldestFirst
	}
	if l.deadline.IsZero() {
		l.deadline = time.Now().Add(listTime)
	}
	if err := l.read(ctx, after); err != nil {
		return page, err
	}

	page.Done = !l.isOver()
	near, far := after, l.stoppedAt
	for _, next := range l.found {
		page.Items = append(page.Items, next.item)
	}
	if n := len(l.found); n > 0 {
		near, far = l.found[0].key, cmp.Or(far, l.found[n-1].key)
	} else if page.Done {
		return page, nil
	}
	if isBackwards {
		slices.Reverse(page.Items)
		near, far = far, near
	}
	page.Previous, page.Iterator = backwards+cmp.Or(near, far), far
	return page, nil
}

func (l *listing[T]) read(ctx context.Context, after string) error {
	letter, isInFailed := strings.CutPrefix(after, failedKey)
	position, isInHistory := history.ParsePosition(after)
	var from *history.Position
	switch {
	case isInHistory:
		from, letter = &position, ""
	case after != "" && (!isInFailed || !redisx.IsEntryID(letter)):
		return invalidf("iterator", "is not one that this list returned")
	}
	if l.order == queue.OldestFirst && !isInHistory {
		if err := l.readFailed(ctx, letter); err != nil || l.isOver() {
			return err
		}
	}
	if l.order == queue.OldestFirst || !isInFailed {
		if err := l.readHistory(ctx, from); err != nil || l.isOver() || l.order == queue.OldestFirst {
			return err
		}
	}
	return l.readFailed(ctx, letter)
}

// isOver reports whether the page has ended before the list.
func (l *listing[T]) isOver() bool {
	return l.hasMore || l.stoppedAt != ""
}

// add takes what fits on the page. Only an item beyond it shows that the list goes on.
func (l *listing[T]) add(items []listed[T], err error) (enough bool, _ error) {
	for _, next := range items {
		if l.hasMore = len(l.found) == l.limit || l.bytes >= maxPageBytes; l.hasMore {
			break
		}
		l.found, l.bytes = append(l.found, next), l.bytes+next.bytes
	}
	return l.hasMore, err
}

func (l *listing[T]) readHistory(ctx context.Context, from *history.Position) error {
	var steps []history.Step
	query := queue.Query{Filter: l.filter, Order: l.order, Deadline: l.deadline}
	stopped, err := history.Follow(ctx, l.app, query, from, func(next []history.Step) (enough bool, err error) {
		size := (l.limit + 1) * max(l.stepsPerItem, 1)
		for steps = append(steps, next...); len(steps) >= size && !enough && err == nil; steps = steps[size:] {
			enough, err = l.add(l.fromSteps(steps[:size]))
		}
		return enough, err
	})
	if err == nil && !l.hasMore && len(steps) > 0 {
		_, err = l.add(l.fromSteps(steps))
	}
	if stopped != nil && !l.hasMore {
		l.stoppedAt = stopped.String()
	}
	return err
}

// readFailed starts past the letter after, if that is set.
func (l *listing[T]) readFailed(ctx context.Context, after string) error {
	wholeSince, err := history.WholeSince(ctx, l.app)
	if err != nil || wholeSince.Before(l.filter.From) || wholeSince.Before(l.notBefore.Add(-clockSkew)) {
		return err
	}
	deliveries := *l.filter.Webhooks
	deliveries.Records = nil
	query := queue.Query{Filter: message.Filter{Webhooks: &deliveries, From: l.filter.From}, Order: l.order, Count: lettersPerRead}
	if !l.mayFailSince {
		query.Filter.To = wholeSince
	}
	direction := -1
	if l.order == queue.OldestFirst {
		direction = 1
	}
	switch at := redisx.EntryTime(after); {
	case after == "":
	case l.order == queue.OldestFirst && at.After(query.Filter.From):
		query.Filter.From = at
	case l.order == queue.NewestFirst && (query.Filter.To.IsZero() || at.Before(query.Filter.To)):
		query.Filter.To = at
	}

	for {
		page, err := deadletters.Webhooks.List(ctx, l.app, query)
		letters := slices.DeleteFunc(page.Items, func(letter *message.DeadLetter) bool {
			return after != "" && direction*redisx.CompareEntryIDs(letter.ID, after) <= 0
		})
		if err == nil && len(letters) > 0 {
			_, err = l.add(l.fromFailed(letters, wholeSince))
		}
		if query.Cursor = page.Cursor; err != nil || l.hasMore || page.Cursor == "" {
			return err
		} else if len(letters) > 0 && queue.IsPast(l.deadline) {
			l.stoppedAt = keyOfLetter(letters[len(letters)-1])
			return nil
		}
	}
}

// forHistory returns the filter for the steps of a customer's messages. Its dates are only roughly the items'.
func (f *Filter) forHistory(customerID, endpointID string) message.Filter {
	filter := message.Filter{Webhooks: &message.WebhookFilter{
		Customer: customerID, Endpoint: endpointID, EventTypes: f.EventTypes, Channel: f.Channel, Tag: f.Tag,
	}}
	if !f.After.IsZero() {
		filter.From = f.After.Add(-clockSkew)
	}
	if !f.Before.IsZero() {
		filter.To = f.Before.Add(clockSkew)
	}
	return filter
}

func (f *Filter) check() error {
	switch {
	case f.Status != nil && (*f.Status < Succeeded || *f.Status > Cancelled):
		return invalidf("status", "must be from %d to %d", Succeeded, Cancelled)
	case f.StatusClass != nil && !slices.Contains([]int{0, 100, 200, 300, 400, 500}, *f.StatusClass):
		return invalidf("status_code_class", "must be 0, 100, 200, 300, 400 or 500")
	}
	return nil
}

func (f *Filter) covers(t time.Time) bool {
	return t.After(f.After) && (f.Before.IsZero() || t.Before(f.Before))
}

func (f *Filter) allows(status Status) bool {
	return f.Status == nil || *f.Status == status
}

// weigh is about how much m's payload adds to a page. The history has no size for a small body before its message ends.
func (f *Filter) weigh(m *message.Message) int {
	if !f.WithContent {
		return 0
	}
	return max(m.BodySize(), queue.MaxInlineBody)
}

// withItems returns a page that has other items in place of p's.
func withItems[T, U any](p Page[T], items []U) Page[U] {
	return Page[U]{Items: items, Iterator: p.Iterator, Previous: p.Previous, Done: p.Done}
}
