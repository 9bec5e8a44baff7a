package history

import (
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// textSearch judges bodies as they are shown, for one page. A nil one passes them all.
type textSearch struct {
	matches        func(body []byte) bool
	matchesContent func(context.Context, *message.Content) (bool, error)
	// ruledOut are messages whose earlier items, which have no body, are still to come.
	ruledOut map[string]bool
}

func newTextSearch(app *apps.App, text string) *textSearch {
	if text == "" {
		return nil
	}
	return &textSearch{message.TextMatcher(text), queue.BodyMatcher(app, text), map[string]bool{}}
}

// mayBeIn rules out most items without decoding them.
func (t *textSearch) mayBeIn(p *blocks.Packed) bool {
	switch {
	case t == nil:
		return true
	case !p.Ends() && t.ruledOut[string(p.ID)]:
		if p.Begins() {
			delete(t.ruledOut, string(p.ID))
		}
		return false
	case !p.HasPlainBody() || t.matches(p.Body):
		return true
	case !p.Begins():
		t.ruledOut[string(p.ID)] = true
	}
	return false
}

func (t *textSearch) isIn(ctx context.Context, content *message.Content) (bool, error) {
	if t == nil {
		return true, nil
	}
	return t.matchesContent(ctx, content)
}
