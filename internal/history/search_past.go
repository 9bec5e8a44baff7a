package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// These mark the cursor of a search that has got past the history: to the messages in
// the store, and then to the dead letters in the database.
const (
	scanCursor = "scan_"
	deadCursor = "dead_"
)

func (s *search) cursorOfScan(cursor string) string {
	if s.unread == (blocks.Place{}) {
		return scanCursor + cursor
	}
	return scanCursor + cursor + "_" + s.unread.String()
}

func (s *search) resumeScan(ctx context.Context, cursor string) (queue.Page[Found], error) {
	cursor, unread, hasUnread := strings.Cut(cursor, "_")
	if strings.Trim(cursor, "0123456789") != "" || cursor == "" || len(cursor) > 19 || (hasUnread && !redisx.IsEntryID(unread)) {
		return queue.Page[Found]{}, queue.ErrBadCursor
	}
	s.unread = blocks.PlaceOf(unread)
	return s.scan(ctx, cursor, queue.Page[Found]{})
}

// scan adds to page the store's messages whose latest step the walk cannot have met.
func (s *search) scan(ctx context.Context, cursor string, page queue.Page[Found]) (queue.Page[Found], error) {
	tail, err := s.app.StreamInfo(ctx, "history")
	if err != nil {
		return page, err
	}
	// A message that has ended, and is not a dead letter, goes with its last step.
	if !s.allows(message.Waiting, message.InFlight, message.Cancelling, message.Dead) {
		return page, nil
	}
	isInTail := !tail.IsTrimmed || (tail.FirstID != "" && s.Filter.From.After(redisx.EntryTime(tail.FirstID)))
	if isInTail && s.unread == (blocks.Place{}) {
		return s.addDeadLetters(ctx, "", page)
	}

	walked := len(page.Items)
	for first := true; first || cursor != "0"; first = false {
		if !first && queue.IsPast(s.Deadline) {
			page.Cursor = s.cursorOfScan(cursor)
			break
		}
		views, next, err := queue.ScanMessages(ctx, s.app, cursor, time.Time{})
		if err != nil {
			return page, err
		}
		found, err := s.unmet(ctx, views, tail)
		if err != nil {
			return page, err
		} else if len(found) > 0 && len(page.Items) >= s.Count {
			page.Cursor = s.cursorOfScan(cursor)
			break
		}
		page.Items, cursor = append(page.Items, found...), next
	}
	slices.SortFunc(page.Items[walked:], func(a, b Found) int { return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(b.ID, a.ID)) })
	if page.Cursor != "" {
		return page, nil
	}
	return s.addDeadLetters(ctx, "", page)
}

// unmet returns the messages that match, and whose latest step is unread or in neither place.
func (s *search) unmet(ctx context.Context, views []queue.View, tail redisx.StreamInfo) (all []Found, err error) {
	var ids []string
	latest := map[string]blocks.Place{}
	for i := range views {
		v := &views[i]
		place := blocks.PlaceOf(v.LastEntry)
		isInTail := place.After(blocks.PlaceOf(tail.LastID)) || (tail.FirstID != "" && !blocks.PlaceOf(tail.FirstID).After(place))
		if (isInTail && place.After(s.unread)) || !s.allows(v.Phase) || !s.Filter.Covers(place.Time()) {
			continue
		}
		m := v.Message()
		if matches, err := s.judge(ctx, m); err != nil {
			return nil, err
		} else if matches {
			all, ids, latest[v.ID] = append(all, Found{Message: m}), append(ids, v.ID), place
		}
	}

	items, err := blocks.About(ctx, s.app, ids, nil)
	if err != nil {
		return nil, err
	}
	responses, isMet := map[string]string{}, map[string]bool{}
	for _, item := range items {
		if step, id := blocks.Latest(item.Steps), item.Message.ID; step.Place == latest[id] {
			responses[id], isMet[id] = step.Response, step.Place.After(s.unread)
		}
	}
	all = slices.DeleteFunc(all, func(f Found) bool { return isMet[f.ID] })
	for i := range all {
		if all[i].Response = queue.ResponseOf(responses[all[i].ID]); all[i].Phase != message.Dead {
			continue
		}
		letter, err := deadletters.Get(ctx, s.app, all[i].DeadLetterID)
		if err == nil {
			all[i].Response = letter.Response
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(f Found) bool { return !s.Filter.MatchesStep(f.Phase, &f.Response) }), nil
}

// addDeadLetters adds to page the database's dead letters that are older than its history.
func (s *search) addDeadLetters(ctx context.Context, cursor string, page queue.Page[Found]) (queue.Page[Found], error) {
	c := blocks.Of(s.app)
	if c == nil || !s.allows(message.Dead) {
		return page, nil
	}
	query := queue.Query{Filter: s.Filter, Cursor: cursor, Count: max(s.Count-len(page.Items), 1), Deadline: s.Deadline}
	for key, err := range c.Keys(ctx, blocks.Batches(blocks.Place{}, blocks.End)) {
		if err != nil {
			return page, err
		}
		if reach := blocks.BatchOf(key).Time(); query.Filter.To.IsZero() || query.Filter.To.After(reach) {
			query.Filter.To = reach
		}
		break
	}

	for {
		letters, err := deadletters.List(ctx, s.app, query)
		if err != nil {
			return page, err
		}
		found, err := s.unmetLetters(ctx, letters.Items)
		switch {
		case err != nil:
			return page, err
		case len(found) > 0 && len(page.Items) >= s.Count:
			page.Cursor = deadCursor + query.Cursor
			return page, nil
		}
		if page.Items = append(page.Items, found...); letters.Cursor == "" {
			return page, nil
		}
		if query.Cursor = letters.Cursor; queue.IsPast(s.Deadline) {
			page.Cursor = deadCursor + query.Cursor
			return page, nil
		}
		query.Count = max(s.Count, len(letters.Items))
	}
}

// unmetLetters returns the letters that match, and whose messages are known nowhere else.
func (s *search) unmetLetters(ctx context.Context, letters []*message.DeadLetter) (found []Found, err error) {
	var ids []string
	for _, letter := range letters {
		ids = append(ids, letter.Message.ID)
	}
	known, err := queue.GetAll(ctx, s.app, ids)
	for i := 0; err == nil && i < len(letters); i++ {
		var matches bool
		if m := letters[i].Message; known[m.ID] == nil {
			if matches, err = s.judge(ctx, m); matches {
				found = append(found, Found{m, letters[i].Response})
			}
		}
	}
	return found, err
}
