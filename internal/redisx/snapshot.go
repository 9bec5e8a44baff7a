package redisx

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
)

var (
	//go:embed snapshot.lua
	snapshotLua    string
	snapshotScript = NewSource(snapshotLua)
)

// Snapshot is Transaction for commands that only read. It also works when Redis is
// full, which then refuses every command in a MULTI. Only then does it use a script,
// since Lua would copy and hash each value.
func (k *Keyspace) Snapshot(ctx context.Context, reads ...Command) ([]Reply, error) {
	replies, err := k.Transaction(ctx, reads...)
	if !errors.Is(err, ErrFull) {
		return replies, err
	}
	keys, words := make([]string, len(reads)), make([][]string, len(reads))
	for i, read := range reads {
		for _, word := range read {
			words[i] = append(words[i], fmt.Sprint(word))
		}
		keys[i] = words[i][1]
	}
	values, err := lua(snapshotScript).Run(ctx, Client(k.pool.Conn), keys, Encode(words)).Slice()
	for _, value := range values {
		replies = append(replies, Reply{value: value})
	}
	return replies, k.pool.Classify(err)
}
