package history

import (
	"context"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// maxOutdated is how many steps that their messages have since left a search for
// unfinished messages reads from the database, before it turns to the store instead.
const maxOutdated = 2000

// Found is a message, and its last response if that was its latest step.
type Found struct {
	*message.Message
	Response message.Response
}

// Search lists messages by their latest step, newest first, which is also what the
// filter's dates and statuses apply to. After them come those that have waited for
// longer than the history reaches, which are in order only within a page.
func Search(ctx context.Context, app *apps.App, query queue.Query) (page queue.Page[Found], err error) {
	s := &search{walk: walk{app: app, Query: query, text: newTextSearch(app, query.Filter.BodyText), terms: query.Filter.StepTerms(), latestOnly: true}}
	if cursor, ok := strings.CutPrefix(query.Cursor, scanCursor); ok {
		return s.resumeScan(ctx, cursor)
	} else if cursor, ok := strings.CutPrefix(query.Cursor, deadCursor); ok {
		return s.addDeadLetters(ctx, cursor, page)
	}
	page, err = pageOf(ctx, &s.walk, func(c chunk) ([]queue.Listed[Found], bool, error) {
		if s.outdated > maxOutdated && s.Order == queue.NewestFirst && !s.allows(message.Delivered, message.Cancelled, message.Dead) {
			s.unread = c.start
			return nil, true, nil
		}
		items, err := s.expand(ctx, c.steps)
		return items, false, err
	})
	if err != nil || page.Cursor != "" {
		return page, err
	}
	return s.scan(ctx, "0", page)
}

type search struct {
	walk
	outdated int
	// unread is the newest place that the walk has left out, if it has left out any.
	unread blocks.Place
}

// allows reports whether the filter allows any of the phases.
func (s *search) allows(phases ...message.Phase) bool {
	return len(s.Filter.Phases) == 0 || slices.ContainsFunc(phases, func(p message.Phase) bool { return slices.Contains(s.Filter.Phases, p) })
}

// expand finds the messages whose latest step is among steps.
func (s *search) expand(ctx context.Context, steps []step) ([]queue.Listed[Found], error) {
	items := make([]queue.Listed[Found], len(steps))
	var ended, open []string
	for i := range steps {
		step, next := &steps[i], &items[i]
		*next = listed[Found](step, s.Order)
		next.Item.Response = queue.ResponseOf(step.Response)
		switch next.Matches = s.Filter.MatchesStep(step.State.Phase(), &next.Item.Response); {
		case !next.Matches:
		case !step.IsFinal():
			open = append(open, step.messageID)
		case step.item == nil:
			ended = append(ended, step.messageID)
		}
	}

	found, err := queue.GetAll(ctx, s.app, ended)
	if err != nil {
		return nil, err
	}
	// A message that has not ended is in the store, which knows its latest step.
	views, err := queue.Views(ctx, s.app, slices.Compact(slices.Sorted(slices.Values(open))))
	byID := make(map[string]*queue.View, len(views))
	for i := range views {
		byID[views[i].ID] = &views[i]
	}
	for i := 0; err == nil && i < len(steps); i++ {
		step, next := &steps[i], &items[i]
		switch v := byID[step.messageID]; {
		case !next.Matches:
			continue
		case step.IsFinal() && step.item != nil:
			next.Item.Message = step.item.Message
		case step.IsFinal():
			next.Item.Message = found[step.messageID]
		case v != nil && v.LastEntry == next.Entry:
			next.Item.Message = v.Message()
		case step.item != nil:
			s.outdated++
		}
		next.Matches, err = s.judge(ctx, next.Item.Message)
	}
	return items, err
}

func (s *search) judge(ctx context.Context, m *message.Message) (matches bool, err error) {
	if m == nil || !s.Filter.Matches(m) {
		return false, nil
	}
	return s.text.isIn(ctx, &m.Content)
}
