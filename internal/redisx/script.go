package redisx

import (
	"context"
	"crypto/rand"
	"embed"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/redisx/batch"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

const (
	// Format is the version of the stored data.
	Format = 1
	// FormatWithDatabase marks a keyspace, not its records: part of its data is elsewhere.
	FormatWithDatabase = 2
)

//go:embed lua
var luaFiles embed.FS

func library(newestFormat int) bundle.Library {
	return bundle.Library{Files: luaFiles, Constants: map[string]int{"FORMAT": Format, "FORMAT_WITH_DATABASE": FormatWithDatabase, "NEWEST_FORMAT": newestFormat}}
}

// ScriptLimit bounds the work of one script, and so how long it holds Redis.
var ScriptLimit = batch.Size{Count: 128, Bytes: 256 << 10}

// Script names a file lua/<name>.lua in one of a pool's libraries.
type Script struct {
	Name string
	// Confirmed means that its writes must reach the replicas before it answers.
	Confirmed bool
}

// Source is Lua that is sent by its hash, and whole only when the server lacks it.
type Source struct {
	script any
}

// NewSource returns the source with a text.
func NewSource(text string) *Source {
	return &Source{redis.NewScript(text)}
}

func lua(s *Source) *redis.Script {
	return s.script.(*redis.Script)
}

// Run runs a script, which the client sends again if its reply is lost.
func (c *Conn) Run(ctx context.Context, script *Source, keys []string, args ...any) (string, error) {
	return lua(script).Run(ctx, Client(c), keys, args...).Text()
}

// RunScript calls a script with input and decodes its results. A keyspace whose
// data has been lost is set up again, so that work goes on.
func (k *Keyspace) RunScript(ctx context.Context, s Script, input any, results ...any) error {
	err := k.runOnce(ctx, s, input, results...)
	if redis.HasErrorPrefix(err, "EMPTY") {
		if err := k.OnEmpty(ctx); err != nil {
			return err
		}
		err = k.runOnce(ctx, s, input, results...)
	}
	err = k.pool.Classify(err)
	k.ReportDamage(err)
	return err
}

func (k *Keyspace) runOnce(ctx context.Context, s Script, input any, results ...any) error {
	source := k.Source(s)
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()

	caller := k.pool.callers.take()
	defer k.pool.callers.put(caller)

	var reply string
	var err error
	if args := []any{Encode(input), caller.id, caller.calls, k.Incarnation}; k.AwaitsReplicas(s) {
		reply, err = k.pool.RunReplicated(ctx, k.MinReplicas, source, k.scriptKeys, args...)
	} else {
		reply, err = k.pool.Run(ctx, source, k.scriptKeys, args...)
	}
	if err != nil {
		return err
	}
	return Decode(reply, results...)
}

// AwaitsReplicas reports whether a script's answer waits for replicas.
func (k *Keyspace) AwaitsReplicas(s Script) bool {
	return s.Confirmed && k.MinReplicas > 0
}

// RunRejectable calls a script whose result is a Rejection or nothing.
func (k *Keyspace) RunRejectable(ctx context.Context, s Script, input any, reasons Reasons) error {
	var rejection Rejection
	if err := k.RunScript(ctx, s, input, &rejection); err != nil {
		return err
	}
	return reasons.Err(rejection)
}

// CountInPages runs a script that takes ids and returns a count.
func (k *Keyspace) CountInPages(ctx context.Context, s Script, ids []string) (total int, err error) {
	for page := range slices.Chunk(ids, ScriptLimit.Count) {
		var count int
		if err := k.RunScript(ctx, s, page, &count); err != nil {
			return total, err
		}
		total += count
	}
	return total, nil
}

// A caller numbers its calls, which is how a script recognises one that the
// client has sent twice. See lua/lib/call.lua.
type caller struct {
	id    string
	calls int64
}

// callerPool reuses callers, as each has a kept reply in Redis.
type callerPool struct {
	mu   sync.Mutex
	idle []caller
}

func (p *callerPool) take() caller {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return caller{id: rand.Text(), calls: 1}
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	c.calls++
	return c
}

func (p *callerPool) put(c caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// Source returns a script, joined with its modules.
func (k *Keyspace) Source(s Script) *Source {
	source := k.pool.scripts[s.Name]
	if source == nil {
		panic("no library has the script " + s.Name)
	}
	return source
}
