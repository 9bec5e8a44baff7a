package erasure

import (
	"context"
	"regexp"
	"slices"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// sourceInCallback finds the message that a callback's body reports on.
var sourceInCallback = regexp.MustCompile(`"sourceMessageId":"([^"]+)"`)

// addDerived adds the copies of some messages, and the callbacks that quote them.
func (r *round) addDerived(ctx context.Context, sources []*message.Message) error {
	var ids []string
	isCallbackURL := map[string]bool{}
	for _, m := range sources {
		ids = append(ids, m.ID)
		for _, url := range callbackURLs(m) {
			isCallbackURL[url] = true
		}
	}
	isKin := func(m *message.Message) bool {
		return r.listed.has(m.ReplayOf) || (m.Run != nil && r.listed.has(m.Run.Key))
	}
	addIfDerived := func(m *message.Message) error {
		if isKin(m) {
			return r.add(m)
		}
		return r.addIfCallback(ctx, m)
	}

	err := findInStore(ctx, r.app, func(m *message.Message) bool { return isKin(m) || isCallbackURL[m.URL] }, addIfDerived)
	if err != nil || r.app.Database() == nil {
		return err
	}
	for some := range slices.Chunk(ids, termsPerSearch) {
		if err := findInDatabase(ctx, r.app, message.Filter{ReplayOf: some}, r.add); err != nil {
			return err
		}
	}
	for url := range isCallbackURL {
		if err := findInDeadLetters(ctx, r.app, message.Filter{URLs: []string{url}}, addIfDerived); err != nil {
			return err
		}
	}
	for _, m := range sources {
		if urls := callbackURLs(m); len(urls) > 0 {
			created := message.Filter{URLs: urls, States: []message.State{message.StateCreated}, From: m.CreatedAt, To: m.UpdatedAt}
			if err := findInHistory(ctx, r.app, created, addIfDerived); err != nil {
				return err
			}
		}
	}
	return nil
}

func callbackURLs(m *message.Message) (urls []string) {
	for _, callback := range []*message.Callback{m.Callback, m.FailureCallback} {
		if callback != nil {
			urls = append(urls, callback.URL)
		}
	}
	return urls
}

func (r *round) addIfCallback(ctx context.Context, m *message.Message) error {
	if r.listed.has(m.ID) {
		return nil
	}
	body, err := queue.Body(ctx, r.app, &m.Content)
	if source := sourceInCallback.FindSubmatch(body); source != nil && r.listed.has(string(source[1])) {
		return r.add(m)
	}
	return unlessGone(err)
}
