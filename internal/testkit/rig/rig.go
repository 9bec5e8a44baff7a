// Package rig runs a whole duepost inside a test, on a real Redis, with a
// receiver for it to deliver to.
package rig

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/node"
	"github.com/duepost/duepost/internal/testkit"
)

// Rig is a running node with one app of its own.
type Rig struct {
	*Client
	App *apps.App
	// Stop stops the node gracefully. It is called anyway when the test ends.
	Stop func()

	t   testing.TB
	log lockedBuffer
}

// Settings are environment variables that replace the rig's own.
type Settings map[string]string

// New starts a node. Its client uses the first of HTTP_TOKENS.
func New(t testing.TB, overrides ...Settings) *Rig {
	t.Helper()
	app := testkit.App(t)
	environment := Settings{
		"LISTEN_ADDR":        "127.0.0.1:0",
		"HTTP_TOKENS":        app + ":" + auth.GenerateSecret(app),
		"REDIS_URL":          testkit.RedisURL(t),
		"ALLOW_DESTINATIONS": "127.0.0.0/8",
		"SHUTDOWN_GRACE":     "10ms",
	}
	for _, override := range overrides {
		maps.Copy(environment, override)
	}
	settings, err := config.LoadFrom(environment, "")
	require.NoError(t, err)

	r := &Rig{t: t}
	n, err := node.Start(t.Context(), settings, slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, err)

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- n.Run(ctx) }()
	r.Stop = sync.OnceFunc(func() {
		stop()
		require.NoError(t, <-stopped)
		if t.Failed() {
			t.Log(r.Log())
		}
	})
	t.Cleanup(r.Stop)

	token := settings.Tokens.Tokens()[0]
	r.Client, r.App = newClient(t, n.BaseURL, token.Secret()), n.Store.App(token.App)
	return r
}

// Log is everything that the node has logged, debug lines included.
func (r *Rig) Log() string {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.text.String()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
