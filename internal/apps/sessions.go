package apps

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// SessionLifetime is how long a console session lasts.
const SessionLifetime = 7 * 24 * time.Hour

// MaxSessions is the most that one token has at a time. One more ends its oldest.
const MaxSessions = 1000

// Sessions are one token's console sessions.
type Sessions struct {
	app     *App
	tokenID string
}

// Sessions returns those of the token that has an ID.
func (a *App) Sessions(tokenID string) Sessions {
	return Sessions{a, tokenID}
}

// Start returns the secret of a new session.
func (s Sessions) Start(ctx context.Context) (secret string, err error) {
	secret = rand.Text()
	input := s.input(secret)
	input["lifetime"], input["most"] = SessionLifetime.Milliseconds(), MaxSessions
	return secret, s.app.RunScript(ctx, startSessionScript, input, nil)
}

// Has reports whether secret is that of a live session.
func (s Sessions) Has(ctx context.Context, secret string) (live bool, err error) {
	err = s.app.RunScript(ctx, hasSessionScript, s.input(secret), &live)
	return live, err
}

// End ends the session that has secret, if there is one.
func (s Sessions) End(ctx context.Context, secret string) error {
	return s.app.RunScript(ctx, endSessionScript, s.input(secret), nil)
}

// input names a session by a hash, so that a copy of the store signs nobody in.
func (s Sessions) input(secret string) map[string]any {
	hash := sha256.Sum256([]byte(secret))
	return map[string]any{"token": s.tokenID, "session": hex.EncodeToString(hash[:16])}
}
