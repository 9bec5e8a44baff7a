package store

import (
	"context"
	"slices"
	"strconv"

	"github.com/duepost/duepost/internal/store/conn"
	"github.com/duepost/duepost/internal/store/kv"
)

// Values can be a megabyte each, so few are read at a time.
const partsPerRead = 16

// values emits the durable keys. Unlike messages, each is as it is when read.
func (e *exporter) values(ctx context.Context) error {
	for cursor := "0"; ; {
		page, err := e.scanValues(ctx, cursor, "*", scriptLimit.Count)
		for i := 0; err == nil && i < len(page.Names); i++ {
			err = e.value(ctx, page.Names[i])
		}
		if cursor = page.Cursor; err != nil || cursor == "0" {
			return err
		}
	}
}

func (e *exporter) value(ctx context.Context, name string) error {
	client, key := conn.Client(e.store.redis), e.Values().Prefix()+name
	pipe := client.TxPipeline()
	kind, expires, text := pipe.Type(ctx, key), pipe.PExpireTime(ctx, key), pipe.MGet(ctx, key)
	if _, err := pipe.Exec(ctx); err != nil || kind.Val() == "none" {
		return e.store.classify(err)
	}

	item := valueItem{Name: name, First: true, Expires: max(expires.Val().Milliseconds(), 0), Type: kind.Val()}
	if item.Type == "string" {
		item.Parts = []string{text.Val()[0].(string)}
		return e.emit(&Item{Value: &item})
	}
	scan := client.HScan
	if item.Type == "zset" {
		scan = client.ZScan
	}
	for cursor := uint64(0); ; {
		parts, next, err := scan(ctx, key, cursor, "", partsPerRead).Result()
		if err != nil {
			return e.store.classify(err)
		}
		if part := item; len(parts) > 0 {
			part.Parts, item.First = parts, false
			err = e.emit(&Item{Value: &part})
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

func (i *importer) restoreValue(ctx context.Context, v *valueItem) error {
	key := i.Values().Prefix() + v.Name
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
	_, err := i.Values().Run(ctx, operations)
	return err
}
