package history

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// SearchedBodyBytes is how much of a body a search looks at.
	SearchedBodyBytes = 64 << 10

	// scanCursor marks the cursor of a search that has got past the history.
	scanCursor = "scan_"
)

// Found is a message, and its last response if that was its latest step.
type Found struct {
	*message.Message
	Response message.Response
}

// Search lists messages by their latest step, newest first, which is also what
// the filter's dates and statuses apply to. After them come, in no order, those
// that have waited for longer than the history reaches.
func Search(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[Found], error) {
	s := &search{App: app, Query: query, matchesText: message.TextMatcher(query.Filter.BodyText), blobs: map[string]bool{}}
	if cursor, isPastHistory := strings.CutPrefix(query.Cursor, scanCursor); isPastHistory {
		return s.pastHistory(ctx, cursor, queue.Page[Found]{})
	}
	page, err := queue.ReadPage(ctx, app, "history", query, func(entries []redisx.Entry) ([]queue.Listed[Found], error) { return s.expand(ctx, entries) })
	if err != nil || page.Cursor != "" {
		return page, err
	}
	return s.pastHistory(ctx, "0", page)
}

type search struct {
	*apps.App
	queue.Query
	matchesText func(body []byte) bool
	blobs       map[string]bool // whether each holds the text
}

// expand finds the messages whose latest step is in one of the entries.
func (s *search) expand(ctx context.Context, entries []redisx.Entry) ([]queue.Listed[Found], error) {
	var items []queue.Listed[Found]
	var ids []string
	for _, entry := range entries {
		for i, e := range lastSteps(eventsOf(s.App, entry)) {
			next := queue.Listed[Found]{Entry: entry.ID, Index: i, Item: Found{Message: &message.Message{ID: e.MessageID}}}
			next.Item.Response = queue.ResponseOf(e.Response)
			if next.Matches = s.Filter.MatchesStep(e.State.Phase(), &next.Item.Response); next.Matches {
				ids = append(ids, e.MessageID)
			}
			items = append(items, next)
		}
	}

	views, err := queue.Views(ctx, s.App, slices.Compact(slices.Sorted(slices.Values(ids))))
	byID := make(map[string]*queue.View, len(views))
	for i := range views {
		byID[views[i].ID] = &views[i]
	}
	for i := 0; err == nil && i < len(items); i++ {
		next := &items[i]
		v := byID[next.Item.ID]
		if next.Matches = next.Matches && v != nil && v.LastEntry == next.Entry; next.Matches {
			next.Item.Message, next.Matches, err = s.judge(ctx, v)
		}
	}
	return items, err
}

// lastSteps returns each message's last event, with the response that led to it, latest first.
func lastSteps(events []event) []event {
	var steps []event
	places := map[string]int{}
	for _, e := range slices.Backward(events) {
		if place, seen := places[e.MessageID]; !seen {
			places[e.MessageID], steps = len(steps), append(steps, e)
		} else if steps[place].Response == "" {
			steps[place].Response = e.Response
		}
	}
	return steps
}

func (s *search) judge(ctx context.Context, v *queue.View) (m *message.Message, matches bool, err error) {
	if m = v.Message(); !s.Filter.Matches(m) {
		return m, false, nil
	}
	matches, err = s.holdsText(ctx, &m.Content)
	return m, matches, err
}

func (s *search) holdsText(ctx context.Context, content *message.Content) (bool, error) {
	switch {
	case s.Filter.BodyText == "":
		return true, nil
	case content.Redaction.Body: // or a search could spell it out
		return false, nil
	case content.Blob == nil:
		return s.isIn(content, content.Body), nil
	}
	if _, read := s.blobs[content.Blob.ID]; !read {
		body, err := s.Do(ctx, "GETRANGE", queue.BlobKey(s.App, content.Blob), 0, SearchedBodyBytes-1).Text()
		if err != nil {
			return false, err
		}
		s.blobs[content.Blob.ID] = s.isIn(content, []byte(body))
	}
	return s.blobs[content.Blob.ID], nil
}

// isIn searches a body as it is shown.
func (s *search) isIn(content *message.Content, body []byte) bool {
	return s.matchesText([]byte(content.Redaction.RedactText(string(body))))
}

// pastHistory adds to page the messages whose latest step has been trimmed.
func (s *search) pastHistory(ctx context.Context, cursor string, page queue.Page[Found]) (queue.Page[Found], error) {
	if strings.Trim(cursor, "0123456789") != "" || cursor == "" || len(cursor) > 19 {
		return page, queue.ErrBadCursor
	}
	history, err := s.StreamInfo(ctx, "history")
	if err != nil {
		return page, err
	}
	oldest := history.FirstID
	if !history.IsTrimmed || (oldest != "" && s.Filter.From.After(redisx.EntryTime(oldest))) {
		return page, nil
	}

	for first := true; first || cursor != "0"; first = false {
		if len(page.Items) >= s.Count || (!first && queue.IsPast(s.Deadline)) {
			page.Cursor = scanCursor + cursor
			break
		}
		var views []queue.View
		if views, cursor, err = queue.ScanMessages(ctx, s.App, cursor, time.Time{}); err != nil {
			return page, err
		}
		for _, v := range views {
			if oldest != "" && redisx.CompareEntryIDs(v.LastEntry, oldest) >= 0 {
				continue
			}
			if page.Items, err = s.addTrimmed(ctx, page.Items, &v); err != nil {
				return page, err
			}
		}
	}
	return page, nil
}

func (s *search) addTrimmed(ctx context.Context, items []Found, v *queue.View) ([]Found, error) {
	m, matches, err := s.judge(ctx, v)
	if !matches || !s.Filter.Covers(m.UpdatedAt) {
		return items, err
	}
	found := Found{Message: m}
	if m.Phase == message.Dead {
		letter, err := deadletters.Get(ctx, s.App, m.DeadLetterID)
		if err == nil {
			found.Response = letter.Response
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return items, err
		}
	}
	if s.Filter.MatchesStep(m.Phase, &found.Response) {
		items = append(items, found)
	}
	return items, nil
}
