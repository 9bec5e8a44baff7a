package apps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// firstContactWait is how long a start waits for a database on another machine.
const firstContactWait = 3 * time.Second

// DatabaseOptions say where a store's database is.
type DatabaseOptions struct {
	// URL is empty if there is none.
	URL string
	// IsPrivate means that no other store can be using it, so one that has lost its data takes it back.
	IsPrivate bool
	// KeepFormat leaves a store that has data but no database as it is.
	KeepFormat bool
	// Unchecked opens the store alone, with no apps, for a command that changes which database it has.
	Unchecked bool
}

// attach opens the database, unless it or a running node does not go with the store. It
// comes before any app is set up, and changes nothing if it refuses.
func (s *Store) attach(ctx context.Context, options DatabaseOptions, served []string) error {
	b, err := s.bind(ctx, "read", binding{})
	if err != nil {
		return fmt.Errorf("REDIS_URL: cannot read which database the store has: %w", err)
	}
	if options.URL == "" {
		if b.Owner != "" {
			return otherDatabaseError(b, "this duepost is set up with none")
		}
		return nil
	}
	if err := checkFileExists(b, options.URL); err != nil {
		return err
	}

	// The server's keyspace changes format last, so a first start that was cut off is made again.
	var stored []string
	if format, err := s.formatOf(ctx, serverPrefix); err != nil && !errors.Is(err, redisx.ErrDamaged) {
		return err
	} else if format < redisx.FormatWithDatabase {
		if stored, err = s.storedApps(ctx); err != nil {
			return err
		}
		if options.KeepFormat && b.Owner == "" && (format != 0 || len(stored) > 0) {
			return nil
		}
	}
	if err := s.refuseNodesWithoutDatabase(ctx, slices.Concat(stored, served)); err != nil {
		return err
	}
	if err := s.openDatabase(ctx, options); err != nil {
		return err
	}
	return s.changeFormats(ctx, stored, redisx.Format, redisx.FormatWithDatabase)
}

func (s *Store) openDatabase(ctx context.Context, options DatabaseOptions) error {
	db, err := database.Open(options.URL, s.log)
	if err != nil {
		return fmt.Errorf("DATABASE_URL: %w", err)
	}
	s.attachment.db, s.attachment.options = db, options
	db.Guard(s.guardDatabase)

	contact, cancel := context.WithCancel(ctx)
	defer cancel()
	if db.Engine() != "sqlite" {
		defer time.AfterFunc(firstContactWait, cancel).Stop()
	}
	if err = s.checkBinding(contact); err == nil || errors.Is(err, ErrWrongDatabase) {
		return err
	}
	s.log.Warn("starting without an answer from the database: history and dead letters wait in the store", "database", db.String(), "error", err)
	_, err = s.bind(ctx, "bind", binding{Owner: rand.Text(), Place: db.String()})
	return err
}

// refuseNodesWithoutDatabase finds them by their subscriptions: a node with a database
// changes an app's format before it subscribes to it.
func (s *Store) refuseNodesWithoutDatabase(ctx context.Context, names []string) error {
	served, err := s.servedApps(ctx, names)
	if err != nil {
		s.log.Warn("the store does not say whether nodes without a database are running: any that are will fail every call", "error", err)
		return nil
	}
	for _, name := range served {
		if format, err := s.formatOf(ctx, appPrefix(name)); err != nil && !errors.Is(err, redisx.ErrDamaged) {
			return err
		} else if format == redisx.Format {
			return fmt.Errorf("%w: a duepost without a database is serving the app %s from this store, and cannot work beside one that has a database. "+
				"Nothing has been changed. Stop every such node first or, to run beside them, set DATABASE_URL=none", ErrWrongDatabase, name)
		}
	}
	return nil
}

// servedApps returns the apps among names that a node is subscribed to.
func (s *Store) servedApps(ctx context.Context, names []string) ([]string, error) {
	var mu sync.Mutex
	served := map[string]bool{}
	command := redisx.Command{"PUBSUB", "NUMSUB"}
	for _, name := range names {
		command = append(command, appPrefix(name)+"notices")
	}
	err := s.pool.ForEachPrimary(ctx, func(ctx context.Context, primary redisx.Server) error {
		counts, err := primary.Do(ctx, command...).Strings()
		mu.Lock()
		defer mu.Unlock()
		for pair := range slices.Chunk(counts, 2) {
			if pair[1] != "0" {
				served[nameIn(pair[0])] = true
			}
		}
		return err
	})
	return slices.Sorted(maps.Keys(served)), err
}

// formatOf is get in lua/lib/format.lua. It returns zero for a keyspace that is not set up.
func (s *Store) formatOf(ctx context.Context, prefix string) (int, error) {
	found, err := s.server.Do(ctx, "HMGET", prefix+"meta", "format", "no_database").Strings()
	if err != nil {
		return 0, err
	}
	format, _ := strconv.Atoi(found[0])
	if format == redisx.FormatWithDatabase && found[1] != "" {
		return redisx.Format, nil
	}
	return format, nil
}

// storedApps returns the name of every app that has data, whether or not a node serves it.
func (s *Store) storedApps(ctx context.Context) (names []string, err error) {
	keys, err := s.pool.FindKeys(ctx, appPrefix("*")+"meta")
	for _, key := range keys {
		if name := nameIn(key); key == appPrefix(name)+"meta" {
			names = append(names, name)
		}
	}
	return names, err
}

func (s *Store) changeFormats(ctx context.Context, names []string, from, to int) error {
	for _, name := range names {
		if err := changeFormat(ctx, s.pool.Keyspace(name, appPrefix(name)), from, to); err != nil {
			return fmt.Errorf("changing the format of app %s: %w", name, err)
		}
	}
	return nil
}

func changeFormat(ctx context.Context, keyspace *redisx.Keyspace, from, to int) error {
	return keyspace.RunScript(ctx, setFormatScript, map[string]int{"from": from, "to": to}, nil)
}
