package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	entriesPerRead = 32
	// stepsPerChunk keeps a short page from paying for a whole batch.
	stepsPerChunk = 256
	// searchTime ends a page whose caller has set no deadline, with a cursor to go on from.
	searchTime = 2 * time.Second
)

// chunk is the steps of some whole entries, in reading order. It starts at a place
// that a cursor can lead to, even if it is empty.
type chunk struct {
	start blocks.Place
	steps []step
}

// walk reads the history in order, from the tail and the database. It may pass over
// steps that the filter would refuse, and its caller judges the others.
type walk struct {
	app *apps.App
	queue.Query
	text *textSearch
	// terms narrow the blocks, beyond the filter's terms for messages.
	terms [][]string
	// latestOnly gives only a message's last step in each entry or item, with the response that led to it.
	latestOnly bool

	// oldest and newest are what is left to read.
	oldest, newest blocks.Place
	visit          func(chunk) (done bool, err error)
}

// pageOf fills a page with what expand makes of a walk's chunks. It may say that the page is done.
func pageOf[T any](ctx context.Context, w *walk, expand func(chunk) (items []queue.Listed[T], done bool, err error)) (queue.Page[T], error) {
	if w.Deadline.IsZero() && blocks.Of(w.app) != nil {
		w.Deadline = time.Now().Add(searchTime)
	}
	p, err := queue.NewPager[T](ctx, w.app, w.Query)
	if err != nil {
		return queue.Page[T]{}, err
	}
	oldest, newest := p.Range()
	if w.oldest, w.newest = blocks.PlaceOf(oldest), blocks.PlaceOf(newest); !strings.Contains(newest, "-") {
		w.newest.Sequence = math.MaxInt64
	}
	w.visit = func(c chunk) (bool, error) {
		if p.StopsBefore(c.start.String()) {
			return true, nil
		}
		items, done, err := expand(c)
		return err != nil || p.Offer(items) || done, err
	}
	if len(w.Filter.MessageIDs) > 0 {
		err = w.runByID(ctx)
	} else {
		err = w.run(ctx)
	}
	return p.Page, err
}

// listed says where a step is in a list.
func listed[T any](s *step, order queue.Order) queue.Listed[T] {
	if order == queue.OldestFirst {
		return queue.Listed[T]{Entry: s.Place.String(), Index: s.Earlier}
	}
	return queue.Listed[T]{Entry: s.Place.String(), Index: s.Later}
}

// run looks at the mark with each read of the tail, so a copy and a trim between two
// reads leave no gap and no repeat.
func (w *walk) run(ctx context.Context) error {
	for !w.oldest.After(w.newest) {
		entries, mark, err := readTail(ctx, w.app, w.oldest, w.newest, w.Order, entriesPerRead+1)
		if err != nil {
			return err
		}
		needsDatabase := mark != blocks.Place{} && !w.oldest.After(mark)
		if needsDatabase && w.Order == queue.OldestFirst {
			if done, err := w.readDatabase(ctx, mark); done {
				return err
			}
			w.oldest = mark.Next()
			continue
		}

		entries = slices.DeleteFunc(entries, func(e redisx.Entry) bool { return !blocks.PlaceOf(e.ID).After(mark) })
		for _, run := range queue.SplitBySize(entries[:min(len(entries), entriesPerRead)]) {
			var steps []step
			for _, entry := range run {
				steps = append(steps, w.chosen(stepsOf(entry.ID, eventsOf(w.app, entry)))...)
			}
			w.sort(steps)
			if done, err := w.visit(chunk{blocks.PlaceOf(run[0].ID), steps}); done {
				return err
			}
		}
		switch {
		case len(entries) > entriesPerRead && w.Order == queue.OldestFirst:
			w.oldest = blocks.PlaceOf(entries[entriesPerRead].ID)
		case len(entries) > entriesPerRead:
			w.newest = blocks.PlaceOf(entries[entriesPerRead].ID)
		case needsDatabase:
			_, err := w.readDatabase(ctx, mark)
			return err
		default:
			return nil
		}
	}
	return nil
}

// chosen applies latestOnly to the steps of one entry.
func (w *walk) chosen(steps []step) (latest []step) {
	if !w.latestOnly {
		return steps
	}
	places := map[string]int{}
	for _, s := range slices.Backward(steps) {
		if place, seen := places[s.messageID]; !seen {
			places[s.messageID], latest = len(latest), append(latest, s)
		} else if latest[place].Response == "" {
			latest[place].Response = s.Response
		}
	}
	return latest
}

// readDatabase visits what is left up to the mark, a batch at a time, since the blocks of one overlap.
func (w *walk) readDatabase(ctx context.Context, mark blocks.Place) (done bool, err error) {
	newest, c := w.newest, blocks.Of(w.app)
	if newest.After(mark) {
		newest = mark
	}
	search, err := blocks.Between(ctx, c, w.oldest, newest)
	if err != nil {
		return true, err
	}
	search.Terms, search.Descending = slices.Concat(w.Filter.HistoryTerms(), w.terms), w.Order == queue.NewestFirst

	isWorthDecoding := w.worthDecoding()
	var batch, start blocks.Place
	var steps []step
	for doc, err := range c.Find(ctx, search) {
		if err != nil {
			return true, err
		}
		if next := blocks.BatchOf(doc.Key); next != batch {
			if batch != (blocks.Place{}) {
				if done, err := w.visitAll(start, steps); done {
					return true, err
				}
			}
			if start = slices.MaxFunc([]blocks.Place{w.oldest, batch.Next()}, blocks.Place.Compare); search.Descending {
				start = slices.MinFunc([]blocks.Place{newest, next}, blocks.Place.Compare)
			}
			batch, steps = next, nil
		}
		items, err := blocks.Unpack(doc, isWorthDecoding)
		w.app.ReportDamage(err)
		steps = w.appendSteps(steps, items, newest)
	}
	if len(steps) == 0 {
		return false, nil
	}
	return w.visitAll(start, steps)
}

// appendSteps adds those of the items' steps that are left to read, up to newest.
func (w *walk) appendSteps(steps []step, items []blocks.Item, newest blocks.Place) []step {
	for i := range items {
		item := &items[i]
		if !w.Filter.Matches(item.Message) {
			continue
		}
		own := item.Steps
		if w.latestOnly {
			own = []blocks.Step{blocks.Latest(own)}
		}
		for _, s := range own {
			if !w.oldest.After(s.Place) && !s.Place.After(newest) {
				steps = append(steps, step{s, item.Message.ID, item})
			}
		}
	}
	return steps
}

// visitAll sorts steps, and visits them in chunks.
func (w *walk) visitAll(start blocks.Place, steps []step) (done bool, err error) {
	for w.sort(steps); ; start = steps[0].Place {
		size := min(len(steps), stepsPerChunk)
		for size < len(steps) && steps[size].Place == steps[size-1].Place {
			size++
		}
		if done, err = w.visit(chunk{start, steps[:size]}); done || size == len(steps) {
			return done, err
		}
		steps = steps[size:]
	}
}

func (w *walk) sort(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(a.Place.Compare(b.Place), a.Earlier-b.Earlier) })
	if w.Order == queue.NewestFirst {
		slices.Reverse(steps)
	}
}

// runByID is run at a cost that does not depend on how long the history is. It
// leaves the database alone if the tail has the messages' whole past.
func (w *walk) runByID(ctx context.Context) error {
	ids := slices.Compact(slices.Sorted(slices.Values(w.Filter.MessageIDs)))
	entries, isWhole, err := entriesAbout(ctx, w.app, ids)
	if err != nil {
		return err
	}
	var steps []step
	var mark blocks.Place
	if !isWhole && blocks.Of(w.app) != nil {
		// Read after the tail, the mark covers whatever was trimmed meanwhile.
		if mark, err = readMark(ctx, w.app); err != nil {
			return err
		}
		items, err := blocks.About(ctx, w.app, ids, nil)
		if err != nil {
			return err
		}
		steps = w.appendSteps(nil, items, slices.MinFunc([]blocks.Place{w.newest, mark}, blocks.Place.Compare))
	}
	for id, events := range entries {
		if place := blocks.PlaceOf(id); place.After(mark) && !w.oldest.After(place) && !place.After(w.newest) {
			steps = append(steps, slices.DeleteFunc(w.chosen(stepsOf(id, events)), func(s step) bool {
				_, isAsked := slices.BinarySearch(ids, s.messageID)
				return !isAsked
			})...)
		}
	}
	w.sort(steps)
	_, err = w.visit(chunk{steps: steps})
	return err
}

// entriesAbout follows each message's steps back from its last, until they reach its
// creation or leave the tail. It returns the events by entry, and whether all reached their creation.
func entriesAbout(ctx context.Context, app *apps.App, ids []string) (eventsIn map[string][]event, isWhole bool, err error) {
	views, err := queue.Views(ctx, app, ids)
	if err != nil {
		return nil, false, err
	}
	eventsIn, isWhole = map[string][]event{}, len(views) == len(ids)
	for _, v := range views {
		for id := v.LastEntry; id != ""; {
			if _, read := eventsIn[id]; !read {
				found, err := app.ReadEntries(ctx, "history", id)
				if err != nil {
					return nil, false, err
				} else if len(found) > 0 {
					eventsIn[id] = eventsOf(app, found[0])
				}
			}
			first := slices.IndexFunc(eventsIn[id], func(e event) bool { return e.MessageID == v.ID })
			// A damaged link could lead in a circle.
			if first < 0 || redisx.CompareEntryIDs(eventsIn[id][first].Previous, id) >= 0 {
				isWhole = false
				break
			}
			id = eventsIn[id][first].Previous
		}
	}
	return eventsIn, isWhole, nil
}
