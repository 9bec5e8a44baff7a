package redisx

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Entry is one entry of a stream.
type Entry struct {
	ID string
	// Fields are its names and values, in turn.
	Fields []string
}

// Field returns a value of the entry's, or "" if it has none with that name.
func (e Entry) Field(name string) string {
	for i := 0; i+1 < len(e.Fields); i += 2 {
		if e.Fields[i] == name {
			return e.Fields[i+1]
		}
	}
	return ""
}

// Entries returns the answer to XRANGE or XREVRANGE.
func (r Reply) Entries() ([]Entry, error) {
	items, _ := r.value.([]any)
	entries := make([]Entry, len(items))
	for i, item := range items {
		parts := flatten(nil, item)
		entries[i] = Entry{parts[0], parts[1:]}
	}
	return entries, r.err
}

// Nineteen digits always fit the 64 bits that Redis allows each part.
var entryIDPattern = regexp.MustCompile(`^\d{1,19}-\d{1,19}$`)

// IsEntryID reports whether Redis would take text as an entry's id.
func IsEntryID(text string) bool {
	return entryIDPattern.MatchString(text)
}

// EntryTime is when a stream entry was written.
func EntryTime(id string) time.Time {
	milli, _, _ := strings.Cut(id, "-")
	n, _ := strconv.ParseInt(milli, 10, 64)
	return OptionalTime(n)
}

// CompareEntryIDs orders entries as their stream does.
func CompareEntryIDs(a, b string) int {
	// With equal times, the longer id has the larger sequence number.
	return cmp.Or(EntryTime(a).Compare(EntryTime(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// ReadEntries returns those of a stream's entries that exist, in one round trip.
func (k *Keyspace) ReadEntries(ctx context.Context, stream string, ids ...string) (entries []Entry, err error) {
	var reads []Command
	for _, id := range ids {
		if IsEntryID(id) {
			reads = append(reads, Command{"XRANGE", k.Key(stream), id, id})
		}
	}
	replies, err := k.Snapshot(ctx, reads...)
	for _, reply := range replies {
		found, _ := reply.Entries() // a transaction's replies have no errors
		entries = append(entries, found...)
	}
	return entries, err
}

// StreamInfo describes a stream. One that does not exist has the zero value.
type StreamInfo struct {
	// FirstID is that of its oldest entry, and LastID the last that it gave out.
	FirstID, LastID string
	IsTrimmed       bool
}

// StreamInfo describes one of the keyspace's streams.
func (k *Keyspace) StreamInfo(ctx context.Context, stream string) (StreamInfo, error) {
	info, err := Client(k.pool.Conn).XInfoStream(ctx, k.Key(stream)).Result()
	if redis.HasErrorPrefix(err, "no such key") {
		return StreamInfo{}, nil
	} else if err != nil {
		return StreamInfo{}, k.pool.Classify(err)
	}
	return StreamInfo{info.FirstEntry.ID, info.LastGeneratedID, info.EntriesAdded != info.Length}, nil
}
