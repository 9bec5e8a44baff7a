package authn

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

// The pause between fetches, which doubles with each failure. It holds after a success too,
// since a receiver that always answers 401 would otherwise cause a fetch for every attempt.
const (
	minFetchPause = time.Second
	maxFetchPause = 4 * time.Second
)

var errNoTokenInTime = errors.New("none arrived within the attempt's timeout")

type token struct {
	value   string
	secrets secrets
	// From renewAt another is fetched, and after usableUntil attempts wait for that.
	renewAt, usableUntil time.Time
}

func newToken(value string, issuedAt time.Time, lifetime time.Duration) *token {
	expiry := issuedAt.Add(lifetime)
	t := &token{value: value, renewAt: expiry.Add(-min(lifetime/2, time.Minute)), usableUntil: expiry.Add(-min(lifetime/10, 10*time.Second))}
	t.secrets.add(value)
	return t
}

// tokenSource shares one token, and one fetch at a time, among a credential's attempts.
type tokenSource struct {
	lifetime context.Context
	fetch    func(context.Context) (*token, error)

	mu        sync.Mutex
	current   *token
	pending   *renewal
	pause     time.Duration
	notBefore time.Time
}

// renewal has its outcome once done is closed.
type renewal struct {
	done  chan struct{}
	token *token
	err   error
}

// get returns a token other than rejected. That one stays in use for other attempts
// until it is replaced, as the 401 may be about one path alone.
func (s *tokenSource) get(ctx context.Context, deadline time.Time, rejected *token) (*token, error) {
	s.mu.Lock()
	now, current := time.Now(), s.current
	isUsable := current != nil && current != rejected && now.Before(current.usableUntil)
	if s.pending == nil && (!isUsable || now.After(current.renewAt)) {
		s.pending = &renewal{done: make(chan struct{})}
		go s.renew(s.pending, s.notBefore)
	}
	pending := s.pending
	s.mu.Unlock()
	if isUsable {
		return current, nil
	}

	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	select {
	case <-pending.done:
		return pending.token, pending.err
	case <-ctx.Done():
		return nil, errNoTokenInTime
	}
}

func (s *tokenSource) renew(r *renewal, notBefore time.Time) {
	defer close(r.done)
	loop.Sleep(s.lifetime, time.Until(notBefore))
	r.token, r.err = s.fetch(s.lifetime)

	s.mu.Lock()
	defer s.mu.Unlock()
	if r.err == nil {
		s.current, s.pause = r.token, 0
	} else {
		s.pause = min(max(2*s.pause, minFetchPause), maxFetchPause)
	}
	s.pending, s.notBefore = nil, time.Now().Add(max(s.pause, minFetchPause))
}
