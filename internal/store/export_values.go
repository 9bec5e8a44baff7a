package store

import (
	"context"
	"slices"
	"strconv"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/store/kv"
)

// Values can be a megabyte each, so few are read at a time.
const partsPerRead = 16

// valueItem is a durable key, or a part of a large hash or sorted set.
type valueItem struct {
	Name    string `msgpack:"name"`
	First   bool   `msgpack:"first,omitempty"`
	Expires int64  `msgpack:"expires,omitempty"`
	Type    string `msgpack:"type"`
	// Parts is a string, or a hash's fields and values, or members and their scores.
	Parts []string `msgpack:"parts"`
}

// exportValues emits the durable keys. Unlike messages, each is as it is when read.
func (a *App) exportValues(ctx context.Context, emit func(*valueItem) error) error {
	for cursor := "0"; ; {
		page, err := a.scanValues(ctx, cursor, "*", redisx.ScriptLimit.Count)
		for i := 0; err == nil && i < len(page.Names); i++ {
			err = a.exportValue(ctx, page.Names[i], emit)
		}
		if cursor = page.Cursor; err != nil || cursor == "0" {
			return err
		}
	}
}

func (a *App) exportValue(ctx context.Context, name string, emit func(*valueItem) error) error {
	key := a.Values().Prefix() + name
	replies, err := a.Transaction(ctx, redisx.Command{"TYPE", key}, redisx.Command{"PEXPIRETIME", key}, redisx.Command{"MGET", key})
	if err != nil {
		return err
	}
	kind, _ := replies[0].Text()
	expires, _ := replies[1].Int()
	item := valueItem{Name: name, First: true, Expires: max(expires, 0), Type: kind}

	scan := "HSCAN"
	switch kind {
	case "none":
		return nil
	case "string":
		item.Parts, _ = replies[2].Strings()
		return emit(&item)
	case "zset":
		scan = "ZSCAN"
	}
	read := func(cursor string) redisx.Reply { return a.Do(ctx, scan, key, cursor, "COUNT", partsPerRead) }
	return redisx.Scan(read, func(parts []string) error {
		if len(parts) == 0 {
			return nil
		}
		part := item
		part.Parts, item.First = parts, false
		return emit(&part)
	})
}

// restoreValue stores a durable key, or a part of one, from an export.
func (a *App) restoreValue(ctx context.Context, v *valueItem) error {
	key := a.Values().Prefix() + v.Name
	var operations []kv.Operation
	add := func(command string, args ...string) {
		operations = append(operations, kv.Operation{Args: append([]string{command, key}, args...), Writes: []string{key}})
	}

	if v.First {
		add("DEL")
	}
	switch v.Type {
	case "string":
		add("SET", v.Parts...)
	case "hash":
		add("HSET", v.Parts...)
	default:
		scoresFirst := slices.Clone(v.Parts)
		slices.Reverse(scoresFirst)
		add("ZADD", scoresFirst...)
	}
	if v.Expires != 0 {
		add("PEXPIREAT", strconv.FormatInt(v.Expires, 10))
	}
	_, err := a.Values().Run(ctx, operations)
	return err
}
