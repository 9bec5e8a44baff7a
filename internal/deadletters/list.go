package deadletters

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	lettersPerRead = 32
	// lastPlace is above that of any id within a millisecond.
	lastPlace = "-9999999999999999999"
)

// List returns a page of dead letters. The filter's dates apply to when they failed.
func List(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[*message.DeadLetter], error) {
	return ListWith(ctx, app, query, nil)
}

// List is the package's List for this list.
func (k Kind) List(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[*message.DeadLetter], error) {
	return (&listing{app: app, kind: k, query: query}).read(ctx)
}

// ListWith is List narrowed by terms that an Owner gave its letters, as in database.Search.
// The caller must still judge each letter, since those in the store have no terms.
func ListWith(ctx context.Context, app *apps.App, query queue.Query, terms [][]string) (queue.Page[*message.DeadLetter], error) {
	return (&listing{app: app, query: query, terms: terms}).read(ctx)
}

// listing fills one page from both places.
type listing struct {
	app   *apps.App
	kind  Kind
	query queue.Query
	terms [][]string
	// asOf, if set, also lists the letters that have been removed from the database since then.
	asOf time.Time

	pager     *queue.Pager[*message.DeadLetter]
	holdsText func(context.Context, *message.Content) (bool, error)
	// held and moved are the letters that have been read from each place, and not yet offered.
	held, moved []*message.DeadLetter
	readAt      int64
}

// errPageEnded ends a listing whose page has its cursor.
var errPageEnded = errors.New("the page has ended")

func (l *listing) read(ctx context.Context) (_ queue.Page[*message.DeadLetter], err error) {
	if l.pager, err = queue.NewPager[*message.DeadLetter](ctx, l.app, l.query); err != nil {
		return queue.Page[*message.DeadLetter]{}, err
	}
	l.holdsText = queue.BodyMatcher(l.app, l.query.Filter.BodyText)
	start, end := l.pager.Range()
	if start, end = wholeID(start, "-0"), wholeID(end, lastPlace); l.query.Order == queue.NewestFirst {
		start, end = end, start
	}
	for err == nil && start != "" {
		start, err = l.readFrom(ctx, start, end)
	}
	if err != nil && !errors.Is(err, errPageEnded) {
		return queue.Page[*message.DeadLetter]{}, err
	}
	return l.pager.Page, nil
}

func wholeID(bound, place string) string {
	if strings.Contains(bound, "-") {
		return bound
	}
	return bound + place
}

// readFrom offers some letters of the store's, with what the database has before and
// between them. It returns where to go on, or "" at the end of the list.
func (l *listing) readFrom(ctx context.Context, start, end string) (next string, err error) {
	command := "XREVRANGE"
	if l.query.Order == queue.OldestFirst {
		command = "XRANGE"
	}
	entries, err := l.app.Do(ctx, command, l.app.Key(l.kind.Stream()), start, end, "COUNT", lettersPerRead+1).Entries()
	if err != nil {
		return "", err
	}
	if len(entries) > lettersPerRead {
		next, entries = entries[lettersPerRead].ID, entries[:lettersPerRead]
		end = next
	}
	if l.held, err = withMessages(ctx, l.app, entries); err != nil {
		return "", err
	}
	if err := l.readMoved(ctx, start, end, next); err != nil {
		return "", err
	}
	return next, l.offerBefore(ctx, next)
}

// readMoved goes through the database's letters from start to end, apart from next.
func (l *listing) readMoved(ctx context.Context, start, end, next string) error {
	collection := l.kind.Collection(l.app)
	if collection == nil {
		return nil
	}
	filter := &l.query.Filter
	search := database.Search{Terms: slices.Concat(l.terms, filter.Terms(), filter.StepTerms()), From: queue.LetterKey(start), To: queue.LetterKey(end)}
	if search.Descending = l.query.Order == queue.NewestFirst; search.Descending {
		search.From, search.To = search.To, search.From
	}
	marks, err := l.kind.readMarks(ctx, l.app)
	if search.To, l.readAt = min(search.To, marks.taken), marks.spent; err != nil || search.From > search.To {
		return err
	}

	for document, err := range collection.Find(ctx, search) {
		if err != nil {
			return err
		}
		letter := queue.LetterIn(document)
		if letter.ID == next {
			break
		}
		if len(l.moved) == lettersPerRead {
			if err := l.offerBefore(ctx, letter.ID); err != nil {
				return err
			}
		}
		l.moved = append(l.moved, letter)
	}
	return nil
}

// offerBefore offers the letters that have been read and come before the id next, or all if that is "".
func (l *listing) offerBefore(ctx context.Context, next string) error {
	count := 0
	for count < len(l.held) && (next == "" || l.compare(l.held[count].ID, next) < 0) {
		count++
	}
	examined := count + len(l.moved)
	held, err := l.matching(ctx, l.held[:count])
	if err != nil {
		return err
	}
	moved, err := l.matching(ctx, l.moved)
	if err == nil {
		moved, err = l.kind.withoutRemoved(ctx, l.app, moved, l.readAt, l.asOf)
	}
	if l.held, l.moved = l.held[count:], nil; err != nil {
		return err
	}

	letters := slices.Concat(held, moved)
	slices.SortStableFunc(letters, func(a, b *message.DeadLetter) int { return l.compare(a.ID, b.ID) })
	items := make([]queue.Listed[*message.DeadLetter], examined) // the rest count as examined, and match nothing
	for i, letter := range slices.CompactFunc(letters, func(a, b *message.DeadLetter) bool { return a.ID == b.ID }) {
		items[i] = queue.Listed[*message.DeadLetter]{Item: letter, Entry: letter.ID, Bytes: letter.Message.BodySize(), Matches: true}
	}
	if l.pager.Offer(items) || (next != "" && l.pager.StopsBefore(next)) {
		return errPageEnded
	}
	return nil
}

func (l *listing) matching(ctx context.Context, letters []*message.DeadLetter) (matching []*message.DeadLetter, err error) {
	for _, letter := range letters {
		if !l.query.Filter.MatchesDeadLetter(letter) {
			continue
		}
		if holds, err := l.holdsText(ctx, &letter.Message.Content); err != nil {
			return nil, err
		} else if holds {
			matching = append(matching, letter)
		}
	}
	return matching, nil
}

func (l *listing) compare(a, b string) int {
	if l.query.Order == queue.NewestFirst {
		a, b = b, a
	}
	return redisx.CompareEntryIDs(a, b)
}
