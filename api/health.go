package api

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
)

const (
	probeTimeout = 2 * time.Second
	// The route takes no token, so a flood of calls must not become one of writes.
	probeLifetime = 250 * time.Millisecond
)

type health struct {
	store   *apps.Store
	stalled func() bool
	isHeld  bool

	mu       sync.Mutex
	probedAt time.Time
	probeErr error
}

func (h *health) serve(c *gin.Context) {
	if h.probe() != nil || h.stalled() {
		route.WriteError(c, http.StatusServiceUnavailable, "unhealthy")
		return
	}
	status := "ok"
	if h.isHeld {
		status = "held"
	}
	c.JSON(http.StatusOK, gin.H{"status": status})
}

func (h *health) probe() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.probedAt) > probeLifetime {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		h.probeErr = h.store.Probe(ctx)
		h.probedAt = time.Now()
	}
	return h.probeErr
}
