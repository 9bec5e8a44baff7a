package redisx

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/duepost/duepost/internal/redisx/bundle"
)

// Pool is a connection and what all its keyspaces share.
type Pool struct {
	*Conn
	// OnFull, if set, is called when Redis refuses a write for want of memory.
	OnFull func()

	log     *slog.Logger
	scripts map[string]*Source
	callers callerPool
	outage  OutageLog

	pollsEnded chan struct{}
	notices    io.Closer
	listening  sync.WaitGroup
}

// NewPool returns a pool that runs the scripts of libraries, and closes conn with itself.
func NewPool(conn *Conn, log *slog.Logger, libraries ...bundle.Library) (*Pool, error) {
	sources, err := bundle.Scripts(append([]bundle.Library{library}, libraries...))
	p := &Pool{Conn: conn, log: log, scripts: map[string]*Source{}, outage: OutageLog{Log: log}, pollsEnded: make(chan struct{})}
	for name, source := range sources {
		p.scripts[name] = NewSource(source)
	}
	return p, err
}

// Listen passes on what is published on channels, over one subscription, until the pool closes.
func (p *Pool) Listen(ctx context.Context, channels []string, receive func(channel, notice string)) {
	subscription := Client(p.Conn).Subscribe(ctx, channels...)
	notices := subscription.Channel()
	p.notices = subscription
	p.listening.Go(func() {
		for notice := range notices {
			receive(notice.Channel, notice.Payload)
		}
	})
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
