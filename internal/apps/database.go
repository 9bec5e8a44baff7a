package apps

import (
	"context"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// Database returns the store's database, or nil if it has none. Every use of it fails
// with database.ErrUnavailable until it has proved to be this store's own.
func (s *Store) Database() *database.DB {
	return s.attachment.db
}

// Collection returns one of the server's own collections, or nil if there is no database.
func (s *Store) Collection(name string) *database.Collection {
	return s.server.Collection(name)
}

// Format is the format that this node's keyspaces have.
func (s *Store) Format() int {
	if s.Database() == nil {
		return redisx.Format
	}
	return redisx.FormatWithDatabase
}

// Database is Store.Database. A script asks call.has_database instead.
func (a *App) Database() *database.DB {
	return a.store.Database()
}

// Collection returns one of the app's collections, or nil if there is no database.
func (a *App) Collection(name string) *database.Collection {
	if a.Database() == nil {
		return nil
	}
	return a.Database().Collection(a.DatabaseName(), name).CreatedOnlyIf(a.checkExists)
}

// Vectors returns the app's vector indexes. The store must have a database.
func (a *App) Vectors() database.Vectors {
	return a.Database().Vectors(a.DatabaseName()).CreatedOnlyIf(a.checkExists)
}

// checkExists keeps a write that comes late from bringing back the data of a deleted app.
func (a *App) checkExists(ctx context.Context) error {
	meta, err := a.Do(ctx, "HMGET", a.Key("meta"), "format", "incarnation").Strings()
	if err == nil && (meta[0] == "" || (a.Incarnation != "" && a.Incarnation != meta[1])) {
		return ErrDeleted
	}
	return err
}

// DatabaseName is what the database calls the app: its name and, if it has one, the
// incarnation that was first set up. So no later app of the name sees its collections.
func (a *App) DatabaseName() string {
	if name := a.databaseName.Load(); name != nil {
		return *name
	}
	return databaseName(a.Name(), a.Incarnation)
}

func databaseName(app, incarnation string) string {
	return strings.TrimSuffix(app+"/"+incarnation, "/")
}

// AppInDatabaseName returns the name of the app that a DatabaseName belongs to.
func AppInDatabaseName(name string) string {
	app, _, _ := strings.Cut(name, "/")
	return app
}

// DatabaseNames returns those of names, which were read from the database before this
// call, that hold the remains' collections. It leaves out a later app's.
func (r Remains) DatabaseNames(ctx context.Context, names []string) ([]string, error) {
	later, err := r.app.Do(ctx, "HMGET", r.app.Key("meta"), "database_name").Strings()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return AppInDatabaseName(name) != r.app.Name() || name == later[0]
	}), nil
}
