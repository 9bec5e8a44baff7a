package deadletters

import (
	"context"
	"errors"
	"fmt"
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
	// maxPageBytes ends a page early once its bodies are this large.
	maxPageBytes = 32 << 20
	// lastPlace is above that of any id within a millisecond.
	lastPlace = "9999999999999999999"
)

// List returns a page of dead letters. The filter's dates apply to when they failed.
func List(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[*message.DeadLetter], error) {
	return ListWith(ctx, app, query, nil)
}

// ListWith is List narrowed by terms that an Owner gave its letters, as in database.Search.
// The caller must still judge each letter, since those in the store have no terms.
func ListWith(ctx context.Context, app *apps.App, query queue.Query, terms [][]string) (queue.Page[*message.DeadLetter], error) {
	return (&listing{app: app, query: query, terms: terms}).read(ctx)
}

// listing fills one page from both places.
type listing struct {
	app   *apps.App
	query queue.Query
	terms [][]string
	// asOf, if set, also lists the letters that have been removed from the database since then.
	asOf time.Time

	page      queue.Page[*message.DeadLetter]
	holdsText func(context.Context, *message.Content) (bool, error)
	// end is the time where the list ends. The first page fixes it, so paging ends however many fail.
	end             int64
	examined, bytes int
}

// errPageEnded ends a listing that has set its cursor.
var errPageEnded = errors.New("the page has ended")

func (l *listing) read(ctx context.Context) (queue.Page[*message.DeadLetter], error) {
	l.holdsText = queue.BodyMatcher(l.app, l.query.Filter.BodyText)
	start, err := l.begin(ctx)
	for err == nil && start != "" {
		start, err = l.readFrom(ctx, start)
	}
	if err != nil && !errors.Is(err, errPageEnded) {
		return queue.Page[*message.DeadLetter]{}, err
	}
	return l.page, nil
}

// begin returns the first id that the page can have.
func (l *listing) begin(ctx context.Context) (start string, err error) {
	if l.query.Cursor != "" {
		_, err := fmt.Sscan(strings.ReplaceAll(l.query.Cursor, "_", " "), &start, new(int), &l.end)
		if err != nil || !redisx.IsEntryID(start) || l.end < 0 {
			return "", queue.ErrBadCursor
		}
		return start, nil
	}
	now, err := queue.HistoryTime(ctx, l.app)
	oldest, newest := max(l.query.Filter.From.UnixMilli(), 0), now.UnixMilli()
	if to := l.query.Filter.To; !to.IsZero() {
		newest = max(min(newest, to.UnixMilli()), 0)
	}
	if l.end = oldest; l.query.Order == queue.NewestFirst {
		return fmt.Sprint(newest, "-", lastPlace), err
	}
	l.end = newest
	return fmt.Sprint(oldest, "-0"), err
}

func (l *listing) endAt(id string) error {
	l.page.Cursor = fmt.Sprintf("%s_0_%d", id, l.end)
	return errPageEnded
}

func (l *listing) compare(a, b string) int {
	if l.query.Order == queue.NewestFirst {
		a, b = b, a
	}
	return redisx.CompareEntryIDs(a, b)
}

// readFrom reads some entries of the store's, with what the database has before and between
// them. It returns where to go on, or "" at the end of the list.
func (l *listing) readFrom(ctx context.Context, start string) (next string, err error) {
	command, last := "XREVRANGE", fmt.Sprint(l.end, "-0")
	if l.query.Order == queue.OldestFirst {
		command, last = "XRANGE", fmt.Sprint(l.end, "-", lastPlace)
	}
	entries, err := l.app.Do(ctx, command, l.app.Key("dead"), start, last, "COUNT", lettersPerRead+1).Entries()
	if err != nil {
		return "", err
	}
	if len(entries) > lettersPerRead {
		next, entries = entries[lettersPerRead].ID, entries[:lettersPerRead]
		last = next
	}
	held, err := withMessages(ctx, l.app, entries)
	if err != nil {
		return "", err
	}

	// add puts letters from the database on the page, in order with those from the store that
	// come before an id, or with all of those.
	add := func(moved []*message.DeadLetter, before string) error {
		count := 0
		for count < len(held) && (before == "" || l.compare(held[count].ID, before) < 0) {
			count++
		}
		letters := slices.Concat(held[:count], slices.DeleteFunc(moved, func(m *message.DeadLetter) bool { return m.ID == next }))
		held = held[count:]
		slices.SortStableFunc(letters, func(a, b *message.DeadLetter) int { return l.compare(a.ID, b.ID) })
		return l.offer(ctx, slices.CompactFunc(letters, func(a, b *message.DeadLetter) bool { return a.ID == b.ID }))
	}
	if err := l.findMoved(ctx, start, last, add); err != nil {
		return "", err
	}
	if err := add(nil, ""); err != nil {
		return "", err
	}
	if l.examined += len(entries); next != "" && l.isOutOfTime() {
		return "", l.endAt(next)
	}
	return next, nil
}

// findMoved passes on the database's letters from start to last, a few at a time, with the id of the next.
func (l *listing) findMoved(ctx context.Context, start, last string, add func([]*message.DeadLetter, string) error) error {
	collection := l.app.Collection(queue.DeadLetterCollection)
	if collection == nil {
		return nil
	}
	filter := &l.query.Filter
	search := database.Search{Terms: slices.Concat(l.terms, filter.Terms(), filter.StepTerms()), From: queue.LetterKey(start), To: queue.LetterKey(last)}
	if search.Descending = l.query.Order == queue.NewestFirst; search.Descending {
		search.From, search.To = search.To, search.From
	}
	marks, err := readMarks(ctx, l.app)
	if search.To = min(search.To, marks.taken); err != nil || search.From > search.To {
		return err
	}

	var letters []*message.DeadLetter
	flush := func(before string) error {
		kept, err := withoutRemoved(ctx, l.app, letters, marks.spent, l.asOf)
		if letters = nil; err != nil {
			return err
		}
		return add(kept, before)
	}
	for document, err := range collection.Find(ctx, search) {
		if err != nil {
			return err
		}
		letter := queue.LetterIn(document)
		if l.examined > 0 && l.isOutOfTime() {
			if err := flush(letter.ID); err != nil {
				return err
			}
			return l.endAt(letter.ID)
		}
		if len(letters) == lettersPerRead {
			if err := flush(letter.ID); err != nil {
				return err
			}
		}
		if l.examined++; l.mayMatch(ctx, letter) {
			letters = append(letters, letter)
		}
	}
	return flush("")
}

// mayMatch spares the store a look at the tombstones of letters that are not wanted.
func (l *listing) mayMatch(ctx context.Context, letter *message.DeadLetter) bool {
	matches, err := l.matches(ctx, letter)
	return matches || err != nil // offer meets the error again
}

func (l *listing) matches(ctx context.Context, letter *message.DeadLetter) (bool, error) {
	if !l.query.Filter.MatchesDeadLetter(letter) {
		return false, nil
	}
	return l.holdsText(ctx, &letter.Message.Content)
}

func (l *listing) offer(ctx context.Context, letters []*message.DeadLetter) error {
	for _, letter := range letters {
		if matches, err := l.matches(ctx, letter); err != nil {
			return err
		} else if !matches {
			continue
		}
		if len(l.page.Items) == l.query.Count || l.bytes >= maxPageBytes {
			return l.endAt(letter.ID)
		}
		l.page.Items, l.bytes = append(l.page.Items, letter), l.bytes+letter.Message.BodySize()
	}
	return nil
}

func (l *listing) isOutOfTime() bool {
	return l.examined >= queue.MaxExamined || queue.IsPast(l.query.Deadline)
}
