package database

import (
	"context"
	"fmt"
	"reflect"
)

// vectorIndexes returns every app's indexes, without what differs between engines.
func (db *DB) vectorIndexes(ctx context.Context) (map[string][]VectorIndex, error) {
	if exists, err := db.hasVectors(ctx); !exists {
		return nil, err
	}
	apps, err := db.VectorApps(ctx)
	if err != nil || len(apps) == 0 {
		return nil, err
	}
	all := map[string][]VectorIndex{}
	for _, app := range apps {
		if all[app], err = db.Vectors(app).Indexes(ctx); err != nil {
			return nil, err
		}
		for _, index := range all[app] {
			for i := range index.Namespaces {
				index.Namespaces[i].Approximate = false
			}
		}
	}
	return all, nil
}

// holdsVectors reports whether the database has just these indexes, with their counts.
func (db *DB) holdsVectors(ctx context.Context, want map[string][]VectorIndex) (bool, error) {
	has, err := db.vectorIndexes(ctx)
	return err == nil && reflect.DeepEqual(has, want), err
}

func (db *DB) copyVectors(ctx context.Context, target *DB, indexes map[string][]VectorIndex, copied func(vectors int)) error {
	for app, list := range indexes {
		from, to := db.Vectors(app), target.Vectors(app)
		for _, index := range list {
			if _, err := to.CreateIndex(ctx, index.Name, index.Dimension, index.Similarity); err != nil {
				return err
			}
			for _, n := range index.Namespaces {
				if err := from.Namespace(index.Name, n.Name).copyTo(ctx, to.Namespace(index.Name, n.Name), copied); err != nil {
					return err
				}
			}
		}
	}
	if same, err := target.holdsVectors(ctx, indexes); same || err != nil {
		return err
	}
	return fmt.Errorf("the copy in %s does not have the vectors that %s counts", target, db)
}

func (n Namespace) copyTo(ctx context.Context, target Namespace, copied func(vectors int)) error {
	page := VectorRange{Limit: stepDocuments, Include: Include{Values: true, Metadata: true, Data: true}}
	for {
		vectors, more, err := n.Range(ctx, page)
		if err == nil {
			err = target.Upsert(ctx, vectors...)
		}
		if err != nil {
			return err
		}
		if copied(len(vectors)); !more {
			return nil
		}
		page.After = vectors[len(vectors)-1].ID
	}
}
