package apps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// Reset gives up a store's database, for an empty one or for none.
type Reset struct {
	// Lost says where the database was.
	Lost string
	// Apps are all that the store holds. They can run scripts, and are not served.
	Apps []*App

	store *Store
	next  *database.DB
}

// PlanReset checks that next, which may be nil, can take the place of the database of a
// store that was opened Unchecked. It changes nothing in the store.
func (s *Store) PlanReset(ctx context.Context, next *database.DB) (*Reset, error) {
	b, err := s.bind(ctx, "read", binding{})
	if err != nil {
		return nil, err
	} else if b.Owner == "" {
		return nil, errors.New("the store has no database, so there is nothing to reset")
	}
	names, err := s.storedApps(ctx)
	if err != nil {
		return nil, err
	}
	if next == nil {
		if served, err := s.servedApps(ctx, names); err == nil && len(served) > 0 {
			return nil, fmt.Errorf("a duepost is serving the app %s: stop every node before the store goes without a database", served[0])
		}
	} else if identity, err := next.Identity(ctx); err != nil {
		return nil, fmt.Errorf("DATABASE_URL must name the empty database to go on with, or be none: %w", err)
	} else if identity.Owner == b.Owner && cmp.Or(b.ID, identity.ID) == identity.ID {
		return nil, fmt.Errorf("%s is the store's own database and it answers, so there is nothing to reset", next)
	} else if identity.Owner != "" && identity.Owner != b.Owner {
		return nil, fmt.Errorf("%s is or has been a store's database: set DATABASE_URL to an empty one", next)
	}

	r := &Reset{Lost: b.Place, store: s, next: next}
	for _, name := range names {
		app := &App{Keyspace: s.pool.Keyspace(name, appPrefix(name)), store: s}
		app.OnEmpty = func(context.Context) error { return ErrDeleted }
		r.Apps = append(r.Apps, app)
	}
	return r, nil
}

// Apply makes the change. It records it first, and then has forget drop what the apps
// remember of the lost database, so that it can be repeated if it is cut off.
func (r *Reset) Apply(ctx context.Context, deadLetters int, forget func(context.Context, *App) error) error {
	s := r.store
	entry := s.CommandCaller().auditWrite(serverName, "database.reset", r.Lost)
	entry.Entry.Count = &deadLetters
	if err := s.writeAudit(ctx, entry); err != nil {
		return err
	}
	for _, app := range r.Apps {
		if err := forget(ctx, app); err != nil && !errors.Is(err, redisx.ErrDamaged) {
			return fmt.Errorf("app %s: %w", app.Name(), err)
		}
	}
	if r.next != nil {
		identity, err := r.next.Identity(ctx)
		if err != nil {
			return err
		}
		return s.replaceBinding(ctx, r.next, identity)
	}
	for _, app := range append(r.Apps, s.server) {
		if err := changeFormat(ctx, app.Keyspace, redisx.FormatWithDatabase, redisx.Format); err != nil {
			return err
		}
	}
	_, err := s.bind(ctx, "unbind", binding{})
	return err
}

// AdoptDatabase gives a store that was opened Unchecked the database of one that was
// lost, if confirm agrees. No node of the other store can write to it afterwards.
func (s *Store) AdoptDatabase(ctx context.Context, db *database.DB, confirm func() error) error {
	identity, err := db.Identity(ctx)
	if err != nil {
		return err
	}
	switch b, err := s.bind(ctx, "read", binding{}); {
	case err != nil:
		return err
	case identity.Owner == "":
		return fmt.Errorf("%s has never been a store's database, so there is nothing to adopt", db)
	case b.ID != "" && b.ID != identity.ID:
		return fmt.Errorf("the store has a database of its own, %s: adopt this one with a new store", b.Place)
	case identity.Owner == b.Owner || identity.Owner == b.closedFor(b.Move):
		return fmt.Errorf("%s is the store's database already", db)
	}
	if err := confirm(); err != nil {
		return err
	}
	if format, err := s.formatOf(ctx, serverPrefix); err != nil {
		return err
	} else if format == 0 {
		if err := s.server.setUp(ctx); err != nil {
			return err
		}
	}
	if err := s.AuditSecret(ctx, s.CommandCaller(), serverName, "database.adopt", db.String()); err != nil {
		return err
	}
	return s.replaceBinding(ctx, db, identity)
}

// replaceBinding gives the store a new token, which shuts out any database that it has had.
func (s *Store) replaceBinding(ctx context.Context, db *database.DB, identity database.Identity) error {
	b := binding{Owner: rand.Text(), Place: db.String()}
	if _, err := s.bind(ctx, "replace", b); err != nil {
		return err
	}
	if err := db.SetOwner(ctx, identity.Owner, b.Owner); err != nil {
		return err
	}
	identity.Owner = b.Owner
	_, err := s.claim(ctx, db, identity, b, b.Place)
	return err
}
