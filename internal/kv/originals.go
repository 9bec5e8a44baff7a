package kv

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Shares of the store's memory.
const (
	// originalsFillUpTo is short of where history gives way.
	originalsFillUpTo = 0.7
	// originalsAtLeast is what they may take in a store that is fuller than that.
	originalsAtLeast = 0.03
)

// exporter is one export of an app's durable keys.
type exporter struct {
	*apps.App
	lockToken string
	emit      func(*Item) error
}

// exportStep is the input of lua/export_values.lua.
type exportStep struct {
	Token  string `msgpack:"token"`
	Step   string `msgpack:"step"`
	Room   int64  `msgpack:"room"`
	Cursor string `msgpack:"cursor"`
	Count  int    `msgpack:"count"`
	// Saved are those of the last step's names that were emitted.
	Saved []string `msgpack:"saved,omitempty"`
}

type exportStepResult struct {
	Cursor    string   `msgpack:"cursor"`
	Names     []string `msgpack:"names"`
	Uncopied  *string  `msgpack:"uncopied"`
	Discarded int      `msgpack:"discarded"`
	LockLost  bool     `msgpack:"lock_lost"`
}

func (e exporter) run(ctx context.Context, step exportStep) (result exportStepResult, err error) {
	step.Token, step.Count = e.lockToken, redisx.ScriptLimit.Count
	if err = e.RunScript(ctx, exportValuesScript, step, &result); result.LockLost {
		err = errors.New("the export lost its lock while it read the durable keys")
	}
	return result, err
}

// keepOriginals has each key copied before its first change, until the step "stop".
func (e exporter) keepOriginals(ctx context.Context) error {
	if err := e.discardOriginals(ctx); err != nil { // of an export that was killed
		return err
	}
	_, err := e.run(ctx, exportStep{Step: "begin", Room: roomForOriginals(ctx, e.App)})
	return err
}

func roomForOriginals(ctx context.Context, app *apps.App) int64 {
	for _, s := range app.Store().ServerStats(ctx, app) {
		if limit := float64(s.MaxMemory); s.Up && !s.IsCache && limit > 0 {
			return int64(max(originalsFillUpTo*limit-float64(s.UsedMemory), originalsAtLeast*limit))
		}
	}
	return math.MaxInt32 // the store has no limit
}

func (e exporter) discardOriginals(ctx context.Context) error {
	for {
		if result, err := e.run(ctx, exportStep{Step: "discard"}); err != nil || result.Discarded == 0 {
			return err
		}
	}
}

// originalBytes is 0 for a key that has no original.
func originalBytes(ctx context.Context, app *apps.App, name string) int64 {
	return app.CountedSize(ctx, "kv-originals", name)
}

// eachOriginal visits the names of the keys that have one.
func eachOriginal(ctx context.Context, app *apps.App, visit func(name string) error) error {
	read := func(cursor string) redisx.Reply {
		return app.Do(ctx, "HSCAN", app.Key("kv-originals"), cursor, "COUNT", redisx.ScriptLimit.Count)
	}
	return redisx.Scan(read, func(page []string) (err error) {
		for pair := range slices.Chunk(page, 2) {
			if name, bytes := pair[0], pair[1]; err == nil && bytes != "0" {
				err = visit(name)
			}
		}
		return err
	})
}
