package kv

import (
	"context"
	"slices"
	"strconv"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Values can be a megabyte each, so few are read at a time.
const partsPerRead = 16

// Item is a durable key, or a part of a large one.
type Item struct {
	Name    string `msgpack:"name"`
	First   bool   `msgpack:"first,omitempty"`
	Expires int64  `msgpack:"expires,omitempty"`
	Type    string `msgpack:"type"`
	// Parts is a string, or a hash's fields and values, a list's elements, a set's
	// members, or a sorted set's members and their scores.
	Parts []string `msgpack:"parts"`
}

// IsListOrSet reports whether the item has one of the types that the first
// release would take for a sorted set.
func (v *Item) IsListOrSet() bool {
	return v.Type == "list" || v.Type == "set"
}

// Export emits the durable keys. Unlike messages, each is as it is when read.
func Export(ctx context.Context, app *apps.App, emit func(*Item) error) error {
	for cursor := "0"; ; {
		page, err := scanValues(ctx, app, cursor, "*", redisx.ScriptLimit.Count)
		for i := 0; err == nil && i < len(page.Names); i++ {
			err = exportValue(ctx, app, page.Names[i], emit)
		}
		if cursor = page.Cursor; err != nil || cursor == "0" {
			return err
		}
	}
}

func exportValue(ctx context.Context, app *apps.App, name string, emit func(*Item) error) error {
	key := Durable(app).Prefix() + name
	replies, err := app.Snapshot(ctx, redisx.Command{"TYPE", key}, redisx.Command{"PEXPIRETIME", key}, redisx.Command{"MGET", key})
	if err != nil {
		return err
	}
	kind, _ := replies[0].Text()
	expires, _ := replies[1].Int()
	item := Item{Name: name, First: true, Expires: max(expires, 0), Type: kind}

	emitPart := func(parts []string) error {
		if len(parts) == 0 {
			return nil
		}
		part := item
		part.Parts, item.First = parts, false
		return emit(&part)
	}
	switch kind {
	case "none":
		return nil
	case "string":
		item.Parts, _ = replies[2].Strings()
		return emit(&item)
	case "list":
		return exportList(ctx, app, name, emitPart)
	}
	scan := map[string]string{"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}[kind]
	read := func(cursor string) redisx.Reply { return app.Do(ctx, scan, key, cursor, "COUNT", partsPerRead) }
	return redisx.Scan(read, emitPart)
}

// Import stores a durable key, or a part of one, from an export.
func Import(ctx context.Context, app *apps.App, v *Item) error {
	key := Durable(app).Prefix() + v.Name
	var operations []Operation
	add := func(command string, args ...string) {
		operations = append(operations, Operation{Args: append([]string{command, key}, args...), Writes: []string{key}})
	}

	if v.First {
		add("UNLINK")
	}
	switch v.Type {
	case "string":
		add("SET", v.Parts...)
	case "hash":
		add("HSET", v.Parts...)
	case "list":
		add("RPUSH", v.Parts...)
	case "set":
		add("SADD", v.Parts...)
	default:
		scoresFirst := slices.Clone(v.Parts)
		slices.Reverse(scoresFirst)
		add("ZADD", scoresFirst...)
	}
	if v.Expires != 0 {
		add("PEXPIREAT", strconv.FormatInt(v.Expires, 10))
	}
	_, err := Durable(app).Run(ctx, operations)
	return err
}
