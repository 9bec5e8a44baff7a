package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

// requestTimeout is how soon a frozen node is given up for another.
const requestTimeout = 3 * time.Second

// errUnavailable means that a request's outcome is unknown.
var errUnavailable = errors.New("unavailable")

// The two ways in which Call leaves the outcome unknown: a broken connection, and a 503.
var (
	ErrNodeAway  = fmt.Errorf("node %w", errUnavailable)
	ErrStoreAway = fmt.Errorf("store %w", errUnavailable)
)

func (l *Ledger) call(ctx context.Context, node duepost.Credentials, method, path string, headers map[string]string, content []byte, reply any) error {
	return Call(ctx, l.client, node, method, path, headers, content, reply)
}

// Call makes one request of a node, and decodes its answer into reply unless that is nil.
func Call(ctx context.Context, client *http.Client, node duepost.Credentials, method, path string, headers map[string]string, content []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, node.URL+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	if node.Token != "" {
		request.Header.Set("Authorization", "Bearer "+node.Token)
	}
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNodeAway, err)
	}
	defer response.Body.Close()

	switch answer, err := io.ReadAll(response.Body); {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrNodeAway, err)
	case response.StatusCode == http.StatusServiceUnavailable:
		return fmt.Errorf("%w: %s", ErrStoreAway, answer)
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s: %s", response.Status, answer)
	case reply == nil:
		return nil
	default:
		return json.Unmarshal(answer, reply)
	}
}

func (l *Ledger) get(path string, reply any) error { return l.ask(http.MethodGet, path, nil, reply) }

// ask calls the first node that is available.
func (l *Ledger) ask(method, path string, content []byte, reply any) (err error) {
	for _, node := range l.options.Nodes {
		if err = l.call(l.t.Context(), node, method, path, nil, content, reply); !errors.Is(err, errUnavailable) {
			break
		}
	}
	return err
}

// leftovers describes what the app still holds: slots, waiting messages, dead letters
// that nothing else judges, and history that should be in the database.
func (l *Ledger) leftovers() error {
	var (
		global struct{ ParallelismCount int }
		queues []struct{ Lag int }
		flows  []struct{ ParallelismCount, WaitListSize int }
		dead   struct{ Messages []struct{} }
	)
	if err := errors.Join(
		l.get("/v2/globalParallelism", &global), l.get("/v2/queues", &queues),
		l.get("/v2/flowControl", &flows), l.get("/v2/dlq", &dead),
	); err != nil {
		return err
	}

	left := struct{ InFlight, QueueLag, FlowSlots, FlowWaiting, DeadLetters int }{
		InFlight: global.ParallelismCount, DeadLetters: len(dead.Messages),
	}
	if l.options.CheckLogs {
		left.DeadLetters = 0
	}
	for _, queue := range queues {
		left.QueueLag += queue.Lag
	}
	for _, flow := range flows {
		left.FlowSlots += flow.ParallelismCount
		left.FlowWaiting += flow.WaitListSize
	}
	if max(left.InFlight, left.QueueLag, left.FlowSlots, left.FlowWaiting, left.DeadLetters) > 0 {
		return fmt.Errorf("the store holds %+v", left)
	}
	if l.options.CheckLogs {
		return l.uncopied()
	}
	return nil
}

func (l *Ledger) uncopied() error {
	var reach struct{ Database struct{ UncopiedSince int64 } }
	if err := l.get("/v1/history", &reach); err != nil || reach.Database.UncopiedSince == 0 {
		return err
	}
	return fmt.Errorf("the database lacks the history since %s", time.UnixMilli(reach.Database.UncopiedSince))
}

// checkLogs has the book judge all that the API lists.
func (l *Ledger) checkLogs() {
	l.JudgeLogs(pages(func(cursor string) ([]Event, string) {
		var page struct {
			Logs   []Event
			Cursor string
		}
		l.insist(http.MethodGet, "/v2/logs?order=earliestFirst&cursor="+url.QueryEscape(cursor), nil, &page)
		return page.Logs, page.Cursor
	}))
	l.JudgeDeadLetters(pages(func(cursor string) ([]DeadLetter, string) {
		var page struct {
			Messages []DeadLetter
			Cursor   string
		}
		l.insist(http.MethodGet, "/v2/dlq?order=earliestFirst&cursor="+url.QueryEscape(cursor), nil, &page)
		return page.Messages, page.Cursor
	}))
	if l.options.Requests.Webhook > 0 {
		l.checkWebhooks()
	}
}

// pages yields the items of every page. The first page has no cursor, and the last gives none.
func pages[T any](read func(cursor string) (items []T, next string)) iter.Seq[T] {
	return func(yield func(T) bool) {
		for cursor, more := "", true; more; more = cursor != "" {
			var items []T
			items, cursor = read(cursor)
			for _, item := range items {
				if !yield(item) {
					return
				}
			}
		}
	}
}

// insist is ask for a machine that may stall for longer than a request waits, so the call must be safe to repeat.
func (l *Ledger) insist(method, path string, request, reply any) {
	var content []byte
	var err error
	if request != nil {
		content, err = json.Marshal(request)
		require.NoError(l.t, err)
	}
	err = l.ask(method, path, content, reply)
	for deadline := time.Now().Add(duepost.Patience); errors.Is(err, errUnavailable) && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
		err = l.ask(method, path, content, reply)
	}
	require.NoError(l.t, err, "%s %s", method, path)
}
