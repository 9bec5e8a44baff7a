package kv

import (
	"context"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// keyOverheadBytes is Redis's own cost for a key, with its place in the index.
const keyOverheadBytes = 200

// Durable returns the app's durable keys.
func Durable(app *apps.App) Space {
	return durableSpace{app}
}

type durableSpace struct{ app *apps.App }

type operationsInput struct {
	Operations []Operation `msgpack:"operations"`
	ReplyLimit int         `msgpack:"reply_limit"`
	// ValuesLimit is what the app's quota lets its keys hold in all, if it has one.
	ValuesLimit *int64 `msgpack:"values_limit,omitempty"`
}

func (d durableSpace) Prefix() string { return d.app.Key("kv:") }

func (durableSpace) Evicts() bool { return false }

func (d durableSpace) Blocked() error { return d.app.ValuesBlocked() }

func (d durableSpace) Admit(ctx context.Context, operation *Operation) (done func(), err error) {
	return d.app.AdmitBytes(ctx, operation.estimateBytes(), func() int64 {
		if len(operation.Args) == 0 || operation.Args[0] != "SET" {
			return 0
		}
		return d.app.CountedSize(ctx, "kv-sizes", strings.TrimPrefix(operation.Args[1], d.Prefix()))
	})
}

// estimateBytes is about the most that an operation can add.
func (o *Operation) estimateBytes() int {
	bytes := len(o.Writes) * keyOverheadBytes
	for _, arg := range o.Args {
		bytes += len(arg)
	}
	for _, value := range o.Named {
		bytes += sizeOf(value)
	}
	return bytes
}

type operationsOutput struct {
	Results []any `msgpack:"results"`
	Added   int   `msgpack:"added"`
}

func (d durableSpace) Run(ctx context.Context, operations []Operation) (results []any, err error) {
	input, output := operationsInput{Operations: operations, ReplyLimit: MaxReplyBytes}, operationsOutput{}
	if !slices.ContainsFunc(operations, func(o Operation) bool { return !o.Reads }) {
		err = d.app.RunScript(ctx, readValuesScript, input, &output)
		return output.Results, err
	}

	bytes := 0
	for i := range operations {
		bytes += operations[i].estimateBytes()
	}
	if quota := d.app.Quotas().StoreBytes; quota > 0 && slices.ContainsFunc(operations, func(o Operation) bool { return o.Grows }) {
		usage, err := d.app.Usage(ctx)
		if err != nil {
			return nil, err
		}
		input.ValuesLimit = new(quota - (usage.Counted() - usage.Values) - int64(bytes))
	}
	d.app.NoteWrite(bytes)
	err = d.app.RunScript(ctx, writeValuesScript, input, &output)
	if output.Added > 0 {
		d.app.NoteWrite(output.Added)
	}
	d.app.CountValues(ctx, bytes+output.Added)
	return output.Results, err
}

type valuesPage struct {
	Cursor  string   `msgpack:"cursor"`
	Names   []string `msgpack:"names"`
	Expired int      `msgpack:"expired"`
}

func scanValues(ctx context.Context, app *apps.App, cursor, pattern string, count int) (page valuesPage, err error) {
	err = app.RunScript(ctx, scanValuesScript, map[string]any{"cursor": cursor, "pattern": pattern, "count": count}, &page)
	return page, err
}

func (d durableSpace) Scan(ctx context.Context, cursor, pattern string, count int) (string, []string, error) {
	page, err := scanValues(ctx, d.app, cursor, pattern, count)
	return page.Cursor, page.Names, err
}

// Sweep drops a page of expired keys from the index of the app's durable
// keys. It returns the next page's cursor, and whether so many had expired that
// it should be called again at once.
func Sweep(ctx context.Context, app *apps.App, cursor string) (next string, more bool, err error) {
	page, err := scanValues(ctx, app, cursor, "*", 4*redisx.ScriptLimit.Count)
	if err != nil {
		return cursor, false, err
	}
	return page.Cursor, page.Expired > len(page.Names)/4, nil
}
