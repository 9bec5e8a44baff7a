package store

import (
	"context"
	"regexp"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/store/conn"
)

// Nineteen digits always fit the 64 bits that Redis allows each part.
var entryIDPattern = regexp.MustCompile(`^\d{1,19}-\d{1,19}$`)

func isEntryID(text string) bool {
	return entryIDPattern.MatchString(text)
}

// readEntry returns one entry of a stream.
func (a *App) readEntry(ctx context.Context, stream, id string) (redis.XMessage, error) {
	if !isEntryID(id) {
		return redis.XMessage{}, ErrNotFound
	}
	entries, err := conn.Client(a.store.redis).XRange(ctx, a.key(stream), id, id).Result()
	if err != nil {
		return redis.XMessage{}, a.store.classify(err)
	}
	if len(entries) == 0 {
		return redis.XMessage{}, ErrNotFound
	}
	return entries[0], nil
}

// readEntries returns those of a stream's entries that exist, in one round trip.
func (a *App) readEntries(ctx context.Context, stream string, ids []string) ([]redis.XMessage, error) {
	var reads []*redis.XMessageSliceCmd
	pipeline := conn.Client(a.store.redis).Pipeline()
	for _, id := range ids {
		if isEntryID(id) {
			reads = append(reads, pipeline.XRange(ctx, a.key(stream), id, id))
		}
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, a.store.classify(err)
	}
	var entries []redis.XMessage
	for _, read := range reads {
		entries = append(entries, read.Val()...)
	}
	return entries, nil
}

func field(entry redis.XMessage, name string) string {
	value, _ := entry.Values[name].(string)
	return value
}
