package deadletters_test

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/testkit/fixture"
)

var errKilled = errors.New("killed")

// stalled is a caller that freezes before and after each of its scripts, until it is told to go on.
type stalled struct {
	resume   chan struct{}
	frozen   chan struct{}
	isKilled bool
	hasEnded bool
}

type stalledKey struct{}

// stall runs work up to its first script. The app's client must have the hook stalls.
func stall(ctx context.Context, work func(context.Context)) *stalled {
	s := &stalled{resume: make(chan struct{}), frozen: make(chan struct{})}
	go func() {
		defer close(s.frozen)
		work(context.WithValue(ctx, stalledKey{}, s))
	}()
	s.await()
	return s
}

func (s *stalled) await() {
	_, isFrozen := <-s.frozen
	s.hasEnded = !isFrozen
}

func (s *stalled) advance(steps int) *stalled {
	for ; steps > 0 && !s.hasEnded; steps-- {
		s.resume <- struct{}{}
		s.await()
	}
	return s
}

func (s *stalled) finish() {
	for !s.hasEnded {
		s.advance(1)
	}
}

// kill ends the caller where it is: it runs no more scripts.
func (s *stalled) kill() {
	s.isKilled = true
	s.finish()
}

func (s *stalled) freeze() error {
	s.frozen <- struct{}{}
	if <-s.resume; s.isKilled {
		return errKilled
	}
	return nil
}

type stalls struct{ fixture.SendTwice }

func (stalls) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		s, isStalled := ctx.Value(stalledKey{}).(*stalled)
		if !isStalled || (cmd.Name() != "evalsha" && cmd.Name() != "eval") {
			return next(ctx, cmd)
		}
		if cmd.Name() == "evalsha" {
			if err := s.freeze(); err != nil {
				return err
			}
		}
		if err := next(context.WithoutCancel(ctx), cmd); err != nil {
			return err // if the server lacks the script, an eval follows
		}
		return s.freeze()
	}
}
