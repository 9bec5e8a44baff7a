// Package rig runs a whole duepost inside a test, on a real Redis, with a
// receiver for it to deliver to.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"maps"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/node"
	"github.com/duepost/duepost/internal/testkit"
)

// AdminToken is every rig's ADMIN_TOKEN.
const AdminToken = "the-admin-token-of-every-node-in-a-test"

// CopyDelay is a key of Settings for how long history waits to be copied to the
// database. By default it is copied almost at once, so that tests read from both places.
const CopyDelay = "copy delay"

// AlertSpeed is a key of Settings for how many times faster than usual an app's troubles start and end.
const AlertSpeed = "alert speed"

// Held is a key of Settings that starts the node as `serve --hold` does.
const Held = "hold"

// Rig is a running node with one app of its own.
type Rig struct {
	*Client
	App *apps.App
	// Admin calls with ADMIN_TOKEN. Every node on a Redis serves the apps that it
	// creates, so a test that creates any needs a Redis of its own.
	Admin *Client
	Store *apps.Store
	// Stop stops the node gracefully. It is called anyway when the test ends.
	Stop func()

	t   testing.TB
	log lockedBuffer
}

// Settings are environment variables that replace the rig's own. A node gets the database
// that goes with its store. One that is given a DATABASE_URL, such as "none", and no
// REDIS_URL gets a store of its own, as the shared one accepts only its own database.
type Settings map[string]string

// New starts a node. Its client uses the first of HTTP_TOKENS, or no token if that is empty.
func New(t testing.TB, overrides ...Settings) *Rig {
	t.Helper()
	app := testkit.App(t)
	environment := Settings{
		"LISTEN_ADDR":        "127.0.0.1:0",
		"ADMIN_TOKEN":        AdminToken,
		"HTTP_TOKENS":        app + ":" + auth.GenerateSecret(app),
		"ALLOW_DESTINATIONS": "127.0.0.0/8",
		"ALLOW_ENDPOINTS":    "127.0.0.0/8",
		"SHUTDOWN_GRACE":     "10ms",
	}
	for _, override := range overrides {
		maps.Copy(environment, override)
	}
	_, hasStore := environment["REDIS_URL"]
	_, hasDatabase := environment["DATABASE_URL"]
	if !hasStore && hasDatabase {
		environment["REDIS_URL"] = testkit.StartRedis(t).URL()
	} else if !hasStore {
		environment["REDIS_URL"] = testkit.RedisURL(t)
	}
	if !hasDatabase && environment["REDIS_URL"] != "" {
		environment["DATABASE_URL"] = testkit.DatabaseOf(t, environment["REDIS_URL"])
	}
	settings, err := config.LoadFrom(environment, "")
	require.NoError(t, err)
	settings.CopyDelay, err = time.ParseDuration(cmp.Or(environment[CopyDelay], "25ms"))
	require.NoError(t, err)
	settings.AlertSpeed, err = strconv.Atoi(cmp.Or(environment[AlertSpeed], "1"))
	require.NoError(t, err)

	r := &Rig{t: t}
	start := node.Start
	if environment[Held] != "" {
		start = node.StartHeld
	}
	n, err := start(t.Context(), settings, slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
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

	r.Client, r.Store = newClient(t, n.BaseURL, ""), n.Store
	r.Admin = r.As(environment["ADMIN_TOKEN"])
	if tokens := settings.Tokens.Tokens(); len(tokens) > 0 {
		r.Token, r.App = tokens[0].Secret(), n.Store.App(tokens[0].App)
	}
	return r
}

// AdminCaller asks for operations as the admin.
func (r *Rig) AdminCaller() *apps.Caller {
	return &apps.Caller{Store: r.Store, Token: &auth.Token{Name: "ADMIN_TOKEN", Scopes: auth.Admin}, IP: "127.0.0.1"}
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
