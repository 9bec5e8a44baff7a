package apps

import (
	"context"
	"errors"
	"slices"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// inheritedNames is a hash in the server's keyspace. After the store has been lost, it has
// the DatabaseName of each app that is not set up again yet, and may get another incarnation.
const inheritedNames = "database-names"

// recordInheritedNames notes whose data a database has brought with it.
func (s *Store) recordInheritedNames(ctx context.Context, db *database.DB) error {
	names, err := db.Apps(ctx)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(names, redisx.ScriptLimit.Count) {
		command := redisx.Command{"HSET", s.server.Key(inheritedNames)}
		for _, name := range some {
			command = append(command, AppInDatabaseName(name), name)
		}
		if err := s.server.Do(ctx, command...).Err(); err != nil {
			return err
		}
	}
	return nil
}

// inheritNames gives apps that are about to be set up the names that were noted for them.
// Its result takes the notes away, so that no later app gets them.
func (s *Store) inheritNames(ctx context.Context, apps []*App) (done func(), err error) {
	if s.Database() == nil || len(apps) == 0 {
		return func() {}, nil
	}
	read := redisx.Command{"HMGET", s.server.Key(inheritedNames)}
	for _, app := range apps {
		read = append(read, app.Name())
	}
	names, err := s.server.Do(ctx, read...).Strings()
	if err != nil && !errors.Is(err, redisx.ErrDamaged) {
		return nil, err
	}
	var heirs []*App
	for i, name := range names {
		if name != "" {
			apps[i].databaseName.Store(&name)
			heirs = append(heirs, apps[i])
		}
	}
	return func() {
		for _, app := range heirs {
			if s.App(app.Name()) != nil {
				_ = s.server.Do(ctx, "HDEL", s.server.Key(inheritedNames), app.Name()).Err() // or else the next start does
			}
		}
	}, nil
}
