package apply

import (
	"context"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	recordsKey      = "applied"
	recordsPerWrite = 500
)

// Record is what is remembered of a thing that a file declared. The tags are the stored and the exported format.
type Record struct {
	Section string `msgpack:"k"`
	Name    string `msgpack:"n"`
	// Owner is the file's name, if it had one.
	Owner string `msgpack:"o,omitempty"`
	// Created tells the thing from a later one with its name. It is zero until the thing is made.
	Created int64 `msgpack:"c,omitempty"`
	// Secrets are the paths of its values that came from the environment.
	Secrets []string `msgpack:"s,omitempty"`
}

func recordKey(section, name string) string {
	return section + ":" + name
}

// ownerOf returns the name that owns t, or "" if none does.
func (r Record) ownerOf(t *thing) string {
	if t == nil || (r.Created != 0 && r.Created != t.created.UnixMilli()) {
		return ""
	}
	return r.Owner
}

func readRecords(ctx context.Context, app *apps.App) (map[string]Record, error) {
	packed, err := app.ReadHash(ctx, recordsKey)
	records := make(map[string]Record, len(packed))
	for key, value := range packed {
		if record := new(Record); app.Readable("record of an apply", key, value, record) {
			records[key] = *record
		}
	}
	return records, err
}

func saveRecords(ctx context.Context, app *apps.App, records []*Record) error {
	for some := range slices.Chunk(records, recordsPerWrite) {
		command := redisx.Command{"HSET", app.Key(recordsKey)}
		for _, record := range some {
			command = append(command, recordKey(record.Section, record.Name), redisx.Encode(record))
		}
		if _, err := app.Do(ctx, command...).Int(); err != nil {
			return err
		}
	}
	return nil
}

func deleteRecords(ctx context.Context, app *apps.App, keys []string) error {
	for some := range slices.Chunk(keys, recordsPerWrite) {
		command := redisx.Command{"HDEL", app.Key(recordsKey)}
		for _, key := range some {
			command = append(command, key)
		}
		if _, err := app.Do(ctx, command...).Int(); err != nil {
			return err
		}
	}
	return nil
}

// Export emits every record, many at a time.
func Export(ctx context.Context, app *apps.App, emit func([]*Record) error) error {
	records, err := readRecords(ctx, app)
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(records)), recordsPerWrite) {
		some := make([]*Record, len(keys))
		for i, key := range keys {
			some[i] = new(records[key])
		}
		if err := emit(some); err != nil {
			return err
		}
	}
	return nil
}

// Import stores an export's records, in place of any for the same things.
func Import(ctx context.Context, app *apps.App, records []*Record) error {
	return saveRecords(ctx, app, records)
}
