package redisx

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/redisx/bundle"
)

// Pool is a connection and what all its keyspaces share.
type Pool struct {
	*Conn
	// OnFull, if set, is called when Redis refuses a write for want of memory.
	OnFull func()
	// OnNotice is given what is published on the channels subscribed to.
	OnNotice func(channel, notice string)

	log     *slog.Logger
	scripts map[string]*Source
	callers callerPool
	outage  OutageLog

	pollsEnded chan struct{}
	notices    io.Closer
	listening  sync.WaitGroup
}

// NewPool returns a pool that runs the scripts of libraries, and closes conn with itself.
// They refuse a keyspace whose format is above newestFormat.
func NewPool(conn *Conn, log *slog.Logger, newestFormat int, libraries ...bundle.Library) (*Pool, error) {
	sources, err := bundle.Scripts(append([]bundle.Library{library(newestFormat)}, libraries...))
	p := &Pool{Conn: conn, log: log, scripts: map[string]*Source{}, outage: OutageLog{Log: log}, pollsEnded: make(chan struct{})}
	for name, source := range sources {
		p.scripts[name] = NewSource(source)
	}
	return p, err
}

// Subscribed is the notice that a channel's subscription has begun, or begun again
// after a break in which notices were lost.
const Subscribed = ""

// Subscribe adds channels to the pool's one subscription, which the client keeps up
// through any failure. Calls to it and to Unsubscribe must not overlap.
func (p *Pool) Subscribe(ctx context.Context, channels ...string) {
	if len(channels) == 0 {
		return
	}
	if p.notices != nil {
		_ = p.notices.(*redis.PubSub).Subscribe(ctx, channels...)
		return
	}
	subscription := Client(p.Conn).Subscribe(ctx, channels...)
	p.notices = subscription
	events := subscription.ChannelWithSubscriptions()
	p.listening.Go(func() {
		for event := range events {
			switch event := event.(type) {
			case *redis.Message:
				p.OnNotice(event.Channel, event.Payload)
			case *redis.Subscription:
				if event.Kind == "subscribe" {
					p.OnNotice(event.Channel, Subscribed)
				}
			}
		}
	})
}

// Unsubscribe takes a channel out of the subscription.
func (p *Pool) Unsubscribe(ctx context.Context, channel string) {
	_ = p.notices.(*redis.PubSub).Unsubscribe(ctx, channel) // the client forgets it even so
}

// Call is one keyspace's input to a script.
type Call struct {
	Keyspace *Keyspace
	Input    any
}

// RunPipelined runs a script that is safe to repeat for keyspaces of one primary, in
// one round trip. Each has its own reply.
func (p *Pool) RunPipelined(ctx context.Context, script *Source, calls []Call) []Reply {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	pipe, send := Client(p.Conn).Pipeline(), lua(script).Eval // the first loads it for the rest
	sent := make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		sent[i], send = send(ctx, pipe, call.Keyspace.scriptKeys, Encode(call.Input)), lua(script).EvalSha
	}
	_, _ = pipe.Exec(ctx) // each has its own error
	replies := make([]Reply, len(calls))
	for i, cmd := range sent {
		replies[i] = calls[i].Keyspace.classified(replyOf(cmd))
	}
	return replies
}

// Close drops the connections. Calls still open fail.
func (p *Pool) Close() (err error) {
	if p.notices != nil {
		err = p.notices.Close()
	}
	err = errors.Join(err, p.Conn.Close())
	p.listening.Wait()
	return err
}
