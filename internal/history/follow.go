package history

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Position is where a step is in the history, whichever way that is read and wherever it is kept.
type Position struct {
	Place blocks.Place
	// Index counts the earlier steps of the entry.
	Index int
}

// ParsePosition reads what String wrote.
func ParsePosition(text string) (p Position, ok bool) {
	entry, index, _ := strings.Cut(text, "_")
	number, err := strconv.Atoi(index)
	return Position{blocks.PlaceOf(entry), number}, err == nil && redisx.IsEntryID(entry)
}

func (p Position) String() string {
	return fmt.Sprintf("%s_%d", p.Place, p.Index)
}

func (p Position) after(other Position) bool {
	return p.Place.After(other.Place) || (p.Place == other.Place && p.Index > other.Index)
}

// Step is an event and its position. Its message may lack its body, unless it has ended there.
type Step struct {
	*message.Event
	Position Position
	// StoredResponse is the event's response as it is encoded.
	StoredResponse string
}

// Follow visits the steps that match the query's filter, in its order, until visit has had
// enough. It starts past from, if that is set. If the query's deadline ends it, it returns
// the position to go on from.
func Follow(ctx context.Context, app *apps.App, query queue.Query, from *Position, visit func([]Step) (enough bool, err error)) (stopped *Position, err error) {
	w := &walk{app: app, Query: query, terms: query.Filter.EventTerms(), newest: blocks.End}
	w.oldest.Milli = uint64(max(query.Filter.From.UnixMilli(), 0))
	if to := query.Filter.To; !to.IsZero() {
		w.newest.Milli = uint64(max(to.UnixMilli(), 0))
	}
	isAhead, edge := func(Position) bool { return true }, math.MaxInt32
	if query.Order == queue.OldestFirst {
		edge = -1
	}
	switch {
	case from == nil:
	case query.Order == queue.OldestFirst:
		w.oldest = slices.MaxFunc([]blocks.Place{w.oldest, from.Place}, blocks.Place.Compare)
		isAhead = func(p Position) bool { return p.after(*from) }
	default:
		w.newest = slices.MinFunc([]blocks.Place{w.newest, from.Place}, blocks.Place.Compare)
		isAhead = from.after
	}

	hasBegun := false
	w.visit = func(c chunk) (bool, error) {
		if next := (Position{c.start, edge}); hasBegun && queue.IsPast(query.Deadline) && isAhead(next) {
			stopped = &next
			return true, nil
		}
		hasBegun = true
		steps, err := w.matching(ctx, slices.DeleteFunc(c.steps, func(s step) bool {
			return !isAhead(s.position()) || !w.Filter.MatchesEvent(s.messageID, s.State)
		}))
		if err != nil || len(steps) == 0 {
			return err != nil, err
		}
		enough, err := visit(steps)
		return enough || err != nil, err
	}
	err = w.run(ctx)
	return stopped, err
}

func (s *step) position() Position {
	return Position{s.Place, s.Earlier}
}

// matching joins steps with their messages. Those from the database have been judged already.
func (w *walk) matching(ctx context.Context, steps []step) (matching []Step, err error) {
	var ids []string
	for i := range steps {
		if steps[i].item == nil {
			ids = append(ids, steps[i].messageID)
		}
	}
	found, err := w.messagesInTail(ctx, slices.Compact(slices.Sorted(slices.Values(ids))))
	if err != nil {
		return nil, err
	}
	for i := range steps {
		s := &steps[i]
		m := found[s.messageID]
		if s.item != nil {
			m = s.item.Message
		}
		if m != nil && (s.item != nil || w.Filter.Matches(m)) {
			matching = append(matching, Step{s.event(m), s.position(), s.Response})
		}
	}
	return matching, nil
}

// messagesInTail decodes only the messages that could match.
func (w *walk) messagesInTail(ctx context.Context, ids []string) (map[string]*message.Message, error) {
	views, err := queue.Views(ctx, w.app, ids)
	if err != nil {
		return nil, err
	}
	isHeld := make(map[string]bool, len(views))
	for i := range views {
		isHeld[views[i].ID] = true
	}
	// The others have been trimmed since their steps were read.
	found, err := queue.GetAll(ctx, w.app, slices.DeleteFunc(ids, func(id string) bool { return isHeld[id] }))
	texts := w.Filter.Texts()
	for i := 0; err == nil && i < len(views); i++ {
		if v := &views[i]; hasEach(texts, func(text string) bool { return strings.Contains(v.Record, text) }) {
			found[v.ID] = v.Message()
		}
	}
	return found, err
}
