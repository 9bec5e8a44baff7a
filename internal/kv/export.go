package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// Export emits the durable keys as they were when it began. A key that changes after
// it was read is emitted again, and the later replaces the earlier in an import.
// The caller holds the app's export lock with lockToken.
func Export(ctx context.Context, app *apps.App, lockToken string, emit func(*Item) error) (err error) {
	e := exporter{app, lockToken, emit}
	defer func() { err = cmp.Or(err, e.discardOriginals(context.WithoutCancel(ctx))) }()
	if err := e.keepOriginals(ctx); err != nil {
		return err
	}
	if err := e.unchanged(ctx); err != nil {
		return err
	}
	if err := e.stopCopying(ctx); err != nil {
		return err
	}
	return eachOriginal(ctx, app, func(name string) error {
		return source{App: app, name: name, key: app.Key("kv-original:" + name), isOriginal: true}.export(ctx, emit)
	})
}

// unchanged emits the keys that have not changed when the scan reaches them.
func (e exporter) unchanged(ctx context.Context) error {
	for cursor := "0"; ; {
		page, err := e.run(ctx, exportStep{Step: "scan", Cursor: cursor})
		for i := 0; err == nil && i < len(page.Names); i++ {
			_, err = e.inPlace(ctx, page.Names[i])
		}
		if cursor = page.Cursor; err != nil || cursor == "0" {
			return err
		}
	}
}

// stopCopying first emits the keys that were removed without a copy and have come
// back, since they may have been absent when the scan passed.
func (e exporter) stopCopying(ctx context.Context) error {
	for saved := []string(nil); ; {
		page, err := e.run(ctx, exportStep{Step: "stop", Saved: saved})
		if err == nil && page.Uncopied != nil {
			return noRoomError(*page.Uncopied)
		} else if err != nil || page.Cursor == "0" {
			return err
		}
		saved = nil
		for _, name := range page.Names {
			if found, err := e.inPlace(ctx, name); err != nil {
				return err
			} else if found {
				saved = append(saved, name)
			}
		}
	}
}

// inPlace emits a key as it is, if it exists.
func (e exporter) inPlace(ctx context.Context, name string) (found bool, err error) {
	err = source{App: e.App, name: name, key: Durable(e.App).Prefix() + name}.export(ctx, func(item *Item) error {
		found = true
		return e.emit(item)
	})
	if errors.Is(err, redisx.ErrDamaged) && originalBytes(ctx, e.App, name) > 0 {
		err = nil // its type changed while it was read
	}
	return found, err
}

func noRoomError(name string) error {
	return fmt.Errorf("the store has no room for a copy of the key %q, which changed during the export: give the store more memory, or export while the key is not in use", name)
}

// source is where an export reads a durable key: in place, or from its original.
type source struct {
	*apps.App
	name, key  string
	isOriginal bool
}

func (s source) export(ctx context.Context, emit func(*Item) error) error {
	replies, err := s.Snapshot(ctx, redisx.Command{"TYPE", s.key}, redisx.Command{"PEXPIRETIME", s.key}, redisx.Command{"MGET", s.key})
	if err != nil {
		return err
	}
	kind, _ := replies[0].Text()
	expires, _ := replies[1].Int()
	item := Item{Name: s.name, First: true, Expires: max(expires, 0), Type: kind}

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
		return s.exportList(ctx, emitPart)
	}
	scan := map[string]string{"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}[kind]
	read := func(cursor string) redisx.Reply { return s.Do(ctx, scan, s.key, cursor, "COUNT", partsPerRead) }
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
