package node

import (
	"context"
	"errors"
	"sync"

	"github.com/duepost/duepost/internal/embedded"
)

// embeddedCache is a server that starts on first use, as many never need it.
type embeddedCache struct {
	options embedded.Options

	mu      sync.Mutex
	server  *embedded.Server
	stopped bool
}

func (c *embeddedCache) url(ctx context.Context) (url string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return "", errors.New("duepost is stopping")
	}
	if c.server == nil {
		if c.server, err = embedded.Start(ctx, c.options); err != nil {
			return "", err
		}
	}
	return c.server.URL(), nil
}

func (c *embeddedCache) stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped = true; c.server == nil {
		return nil
	}
	return c.server.Stop()
}
