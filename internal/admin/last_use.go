package admin

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

// noteEverySeconds is how often a node records that a busy token is in use.
const noteEverySeconds = 60

// usedTokens are those whose use has yet to be recorded.
type usedTokens struct {
	mu      sync.Mutex
	entries []*entry
}

func (u *usedTokens) take() (entries []*entry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	entries, u.entries = u.entries, nil
	return entries
}

func (r *Registry) noteUse(e *entry) {
	now, noted := time.Now().Unix(), e.notedAt.Load()
	if now-noted < noteEverySeconds || !e.notedAt.CompareAndSwap(noted, now) || e.App == "" || e.Expired() {
		return
	}
	r.used.mu.Lock()
	defer r.used.mu.Unlock()
	r.used.entries = append(r.used.entries, e)
}

// recordUse writes what has been noted once a second, and once more when ctx ends.
func (r *Registry) recordUse(ctx context.Context) {
	for running := true; running; {
		running = loop.Sleep(ctx, loop.Poll)
		r.writeUse(context.WithoutCancel(ctx))
	}
}

func (r *Registry) writeUse(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, loop.Poll) // a node that is stopping waits for this
	defer cancel()
	for some := range slices.Chunk(r.used.take(), redisx.ScriptLimit.Count) {
		input := map[string]bool{}
		for _, e := range some {
			input[tokenField+e.ID] = e.FromEnvironment
		}
		if r.store.Server().RunScript(ctx, noteTokenUseScript, input, nil) != nil {
			for _, e := range some {
				e.notedAt.Store(0) // its next use tries again
			}
		}
	}
}

// readLastUse fills in LastUsedAt.
func (r *Registry) readLastUse(ctx context.Context, tokens []Token) error {
	server := r.store.Server()
	for some := range slices.Chunk(tokens, redisx.ScriptLimit.Count) {
		command := []any{"HMGET", server.Key(lastUsedKey)}
		for _, token := range some {
			command = append(command, tokenField+token.ID)
		}
		times, err := server.Do(ctx, command...).Strings()
		if err != nil {
			return err
		}
		for i, text := range times {
			milli, _ := strconv.ParseInt(text, 10, 64) // zero if it is absent
			some[i].LastUsedAt = redisx.OptionalTime(milli)
		}
	}
	return nil
}
