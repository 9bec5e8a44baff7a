package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Request is what has arrived at a source's URL, and what the node adds to that.
type Request struct {
	Method string
	Query  string // as it was sent
	Header http.Header
	Body   []byte

	BaseURL string
	// RateLimit applies to a source that has none of its own.
	RateLimit int
	Options   OptionReader
}

// Receive verifies a request, and returns the answer for its provider once any event in
// it is stored. Only a *providers.Refusal may be told to the sender. Pass any failure to NoteRefusal.
func (s *Source) Receive(ctx context.Context, caller *apps.Caller, request *Request) (providers.Answer, error) {
	provider, isKnown := providers.Named(s.Provider)
	if !isKnown {
		return providers.Answer{}, apps.Errorf(apps.Conflict, "this duepost does not know the provider %s: upgrade it", s.Provider)
	}
	url := s.URL(request.BaseURL, caller.App.Name())
	if request.Query != "" {
		url += "?" + request.Query
	}
	result, err := provider.Receive(providers.Request{Method: request.Method, URL: url, Header: request.Header, Body: request.Body}, s.settings(), time.Now())
	if err != nil || result.Handshake {
		return result.Answer, err
	}

	e := event{Source: s.Name, ID: s.eventID(result.ID, provider.Repeats), RateLimit: cmp.Or(s.RateLimit, request.RateLimit)}
	if err = s.store(ctx, caller, request, &result, e); errors.Is(err, errRate) {
		err = &providers.Refusal{Status: http.StatusTooManyRequests, Cause: fmt.Sprintf("%v, %d events a second", err, e.RateLimit)}
	}
	return result.Answer, err
}

var events = queue.GroupCommit[event, redisx.Rejection](receiveEventsScript, queue.PublishGather)

// event is an item of lua/receive_events.lua.
type event struct {
	Source    string       `msgpack:"source"`
	ID        *eventID     `msgpack:"id,omitempty"`
	RateLimit int          `msgpack:"rate_limit"`
	Drafts    []eventDraft `msgpack:"drafts,omitempty"`
	Problems  []Problem    `msgpack:"problems,omitempty"`
}

type eventDraft struct {
	queue.EncodedDraft `msgpack:",inline"`
	Failure            string `msgpack:"failure,omitempty"`
}

// eventID is an id as lua/lib/event_ids.lua takes it.
type eventID struct {
	Shard  string `msgpack:"shard"`
	Field  string `msgpack:"field"`
	Window int64  `msgpack:"window"`
}

// eventID outlasts a change of URL, but not the source's deletion.
func (s *Source) eventID(id string, window time.Duration) *eventID {
	if id == "" || window <= 0 {
		return nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s %s", s.Name, s.CreatedAt.UnixMicro(), s.Provider, id))
	return &eventID{fmt.Sprintf("%02x%x", sum[0], sum[1]%4), base64.RawURLEncoding.EncodeToString(sum[2:14]), redisx.CeilMilliseconds(window)}
}

func (s *Source) store(ctx context.Context, caller *apps.Caller, request *Request, result *providers.Result, e event) error {
	matches, problems, err := s.match(request, result)
	if err != nil {
		return err
	}
	e.Problems = problems
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	drafts, failures, err := s.drafts(ctx, caller, request, result, matches)
	if err != nil {
		return err
	}
	if len(drafts) > 0 {
		done, err := queue.Admit(ctx, caller.App, drafts)
		if err != nil {
			return err
		}
		defer done()
	}
	encoded, size, err := queue.Prepare(ctx, caller.App, drafts, queue.RefuseWhenFull)
	if err != nil {
		return err
	}
	for i, d := range encoded {
		e.Drafts = append(e.Drafts, eventDraft{d, failures[i]})
	}
	size.Count = max(size.Count, 1)
	caller.App.NoteWrite(size.Bytes)
	rejection, err := events.Of(caller.App).Do(ctx, e, size)
	switch {
	case err != nil:
		return redisx.TimeoutAsOutage(err)
	case rejection == "rate":
		return errRate
	}
	return queue.Reasons.Err(rejection)
}
