package database

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

var dialects = map[string]goose.Dialect{"sqlite": goose.DialectSQLite3, "postgres": goose.DialectPostgres}

// schema is a folder with each engine's migrations, and the table that records them.
type schema struct{ folder, table string }

var (
	documentSchema = schema{"migrations", "duepost_migrations"}
	vectorSchema   = schema{"migrations/vectors", "duepost_vector_migrations"}
)

// migrate brings the schema up to date, unless an earlier call has.
func (db *DB) migrate(ctx context.Context) error {
	if db.migrated.Load() {
		return nil
	}
	select {
	case db.migrating <- struct{}{}:
		defer func() { <-db.migrating }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if db.migrated.Load() {
		return nil
	}

	files, err := fs.Sub(migrations, db.schema.folder+"/"+db.Engine())
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialects[db.Engine()], db.engine.writers(), files, goose.WithTableName(db.schema.table))
	if err != nil {
		return err
	}
	unlock, err := db.engine.lockSchema(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	current, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > latest {
		return fmt.Errorf("%w to schema %d, and this one knows %d", ErrNewerSchema, current, latest)
	}
	if current < latest {
		if _, err := provider.Up(ctx); err != nil {
			return err
		}
		db.log.Info("migrated the database", "database", db.String(), "schema", latest)
	}
	db.migrated.Store(true)
	return nil
}
