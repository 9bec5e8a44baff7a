package workflow

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// EndsCollection lists the runs of Collection by when their retention began, since their
// keys sort by when they started. Each document names one run's, and has their size as its Items.
const EndsCollection = "run-ends"

const runsPerExpiry = 256

// endOf returns the document of EndsCollection for a run's documents.
func endOf(documents []database.Document) database.Document {
	head := documents[0]
	end := database.Document{Key: message.IDAt(head.Time) + head.Key, Time: head.Time}
	for _, document := range documents {
		end.Items += len(document.Data)
	}
	end.Data = []byte(redisx.Encode(keysOf(documents)))
	return end
}

func keysOf(documents []database.Document) []string {
	keys := make([]string, len(documents))
	for i, document := range documents {
		keys[i] = document.Key
	}
	return keys
}

// Expire is a step of deleting the database's runs that ended before a time, and then the
// earliest to end until the rest fit in maxBytes, if that is set. One with a dead letter stays.
func Expire(ctx context.Context, app *apps.App, before time.Time, maxBytes int64) (more bool, err error) {
	runs, ends := app.Collection(Collection), app.Collection(EndsCollection)
	var excess int64
	if maxBytes > 0 {
		usage, err := runs.Usage(ctx)
		if err != nil {
			return false, err
		}
		excess = usage.Bytes - maxBytes
	}

	var endKeys, keys []string
	freed := 0
	for end, err := range ends.Find(ctx, database.Search{}) {
		if err != nil {
			return false, err
		}
		// Sizes before compression are only a guide, so the next step measures again.
		if more = len(endKeys) > 0; len(endKeys) == runsPerExpiry || freed >= bytesPerMove || (int64(freed) >= excess && !end.Time.Before(before)) {
			break
		}
		var own []string
		app.Readable("list of a run's documents", end.Key, string(end.Data), &own)
		endKeys, keys, freed = append(endKeys, end.Key), append(keys, own...), freed+end.Items
	}
	if len(endKeys) == 0 {
		return false, nil
	}
	return more, runs.Update(ctx, func(tx *database.Tx) error {
		if err := tx.Delete(runs, keys...); err != nil {
			return err
		}
		return tx.Delete(ends, endKeys...)
	})
}
