package workflow

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
)

// Erase deletes a run from the store and the database. It must have ended, and have no dead letter.
func Erase(ctx context.Context, app *apps.App, key string) error {
	err := app.RunScript(ctx, eraseRunScript, key, nil)
	if err != nil || app.Database() == nil {
		return err
	}
	// Moving the position stops a node that has read the run from writing it afterwards.
	for runs := app.Collection(Collection); ; {
		usage, err := runs.Usage(ctx)
		if err != nil {
			return err
		}
		err = runs.Write(ctx, usage.Position, message.NewID(""), func(tx *database.Tx) error { return deleteDocuments(ctx, app, tx, key) })
		if !errors.Is(err, database.ErrMoved) {
			return err
		}
	}
}

func deleteDocuments(ctx context.Context, app *apps.App, tx *database.Tx, runKey string) error {
	for _, collection := range collections(app) {
		var keys []string
		for key, err := range collection.Keys(ctx, database.Search{From: runKey, To: runKey + "/\xff"}) {
			if err != nil {
				return err
			}
			keys = append(keys, key)
		}
		if err := tx.Delete(collection, keys...); err != nil {
			return err
		}
	}
	return nil
}
