package store

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/store/kv"
)

// Values returns the app's durable keys.
func (a *App) Values() kv.Space {
	return durableSpace{a}
}

type durableSpace struct{ app *App }

type operationsInput struct {
	Operations []kv.Operation `msgpack:"operations"`
	ReplyLimit int            `msgpack:"reply_limit"`
}

func (d durableSpace) Prefix() string { return d.app.Key("kv:") }

func (durableSpace) Evicts() bool { return false }

func (d durableSpace) Refusal() error { return d.app.valuesRefusal.get() }

func (d durableSpace) Run(ctx context.Context, operations []kv.Operation) (results []any, err error) {
	s := readValuesScript
	if slices.ContainsFunc(operations, func(o kv.Operation) bool { return !o.Reads }) {
		s = writeValuesScript
		for _, operation := range operations {
			for _, arg := range operation.Args {
				d.app.noteWrite(len(arg))
			}
		}
	}
	err = d.app.RunScript(ctx, s, operationsInput{operations, kv.MaxReplyBytes}, &results)
	return results, err
}

type valuesPage struct {
	Cursor  string   `msgpack:"cursor"`
	Names   []string `msgpack:"names"`
	Expired int      `msgpack:"expired"`
}

func (a *App) scanValues(ctx context.Context, cursor, pattern string, count int) (page valuesPage, err error) {
	err = a.RunScript(ctx, scanValuesScript, map[string]any{"cursor": cursor, "pattern": pattern, "count": count}, &page)
	return page, err
}

func (d durableSpace) Scan(ctx context.Context, cursor, pattern string, count int) (string, []string, error) {
	page, err := d.app.scanValues(ctx, cursor, pattern, count)
	return page.Cursor, page.Names, err
}

// SweepValues drops a page of expired keys from the index of the app's durable
// keys. It returns the next page's cursor, and whether so many had expired that
// it should be called again at once.
func (a *App) SweepValues(ctx context.Context, cursor string) (next string, more bool, err error) {
	page, err := a.scanValues(ctx, cursor, "*", 4*redisx.ScriptLimit.Count)
	if err != nil {
		return cursor, false, err
	}
	return page.Cursor, page.Expired > len(page.Names)/4, nil
}
