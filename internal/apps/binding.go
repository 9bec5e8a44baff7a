package apps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// bindingTrust is how long a node goes on using a database without comparing it with the store again.
const bindingTrust = time.Second

// ErrWrongDatabase means that a node's database and its store do not belong together.
var ErrWrongDatabase = errors.New("DATABASE_URL")

// binding is what a store remembers of its database. The database remembers Owner.
type binding struct {
	// Owner stands for the store. It is empty if the store has no database.
	Owner string `msgpack:"owner"`
	// ID is the database's, or empty if no node has reached it yet.
	ID string `msgpack:"id"`
	// Place is where it was last found, in words for the operator.
	Place string `msgpack:"place"`
	// Move stands for the command that is moving it, if any.
	Move string `msgpack:"move"`
}

// successor is the store's token once a move has finished.
func (b binding) successor(move string) string {
	return b.Owner + "/" + move
}

// closedFor is the owner that a move gives the database that it copies, so that no node can write to it.
func (b binding) closedFor(move string) string {
	return "moving:" + b.successor(move)
}

// attachment is a node's database, and what the node knows of its binding.
type attachment struct {
	db      *database.DB
	options DatabaseOptions

	checks  singleflight.Group
	trusted atomic.Pointer[trustedBinding]
	isWrong atomic.Bool
}

type trustedBinding struct {
	binding
	until time.Time
}

// bind runs a step of lua/bind_database.lua.
func (s *Store) bind(ctx context.Context, step string, b binding) (found binding, err error) {
	script := bindDatabaseScript
	script.Confirmed = step != "read"
	input := map[string]any{"step": step, "owner": b.Owner, "id": b.ID, "place": b.Place, "move": b.Move, "lease": moveLease.Milliseconds()}
	err = s.server.RunScript(ctx, script, input, &found)
	return found, err
}

// guardDatabase runs before each use of the database. It returns the owner that a
// writing transaction must find there.
func (s *Store) guardDatabase(ctx context.Context) (owner string, err error) {
	at := &s.attachment
	if trusted := at.trusted.Load(); trusted != nil && time.Now().Before(trusted.until) {
		return trusted.Owner, nil
	}
	checked := at.checks.DoChan("", func() (any, error) {
		err := s.checkBinding(context.WithoutCancel(ctx)) // each of its calls has a time limit
		if isWrong := errors.Is(err, ErrWrongDatabase); !at.isWrong.Swap(isWrong) && isWrong {
			s.log.Error("not using the database", "reason", err)
		}
		return nil, err
	})
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case result := <-checked:
		if errors.Is(result.Err, ErrWrongDatabase) {
			return "", fmt.Errorf("%w: %w", database.ErrUnavailable, result.Err)
		} else if result.Err != nil {
			return "", result.Err
		}
		return at.trusted.Load().Owner, nil
	}
}

// checkBinding makes sure that the database is the store's own, binding the two if both are free.
func (s *Store) checkBinding(ctx context.Context) error {
	at, began := &s.attachment, time.Now()
	if trusted := at.trusted.Load(); trusted != nil {
		// An open file that has been deleted still takes writes.
		if err := checkFileExists(trusted.binding, at.options.URL); err != nil {
			return err
		}
	}
	identity, b, err := s.readBinding(ctx)
	if err == nil && b.ID != "" && identity.Owner != b.Owner {
		identity, b, err = s.readBinding(ctx) // another node may have bound them between the two reads
	}
	if err != nil {
		return err
	}
	place := at.db.String()
	if b.ID == "" {
		if b, err = s.claim(ctx, at.db, identity, b, place); err != nil {
			return err
		}
		identity.Owner = b.Owner
	}

	move, isMoving := strings.CutPrefix(identity.Owner, b.closedFor(""))
	switch {
	case b.ID != identity.ID:
		return otherDatabaseError(b, place+" is not that database")
	case isMoving && move != b.Move: // its command has died
		if err := at.db.SetOwner(ctx, identity.Owner, b.Owner); err != nil && !errors.Is(err, database.ErrOtherOwner) {
			return err
		}
	case !isMoving && strings.HasPrefix(identity.Owner, "moving:"):
		return otherDatabaseError(b, place+" is what a move has left behind")
	case !isMoving && identity.Owner != b.Owner:
		return otherStoreError(place)
	}
	at.trusted.Store(&trustedBinding{b, began.Add(bindingTrust)})
	return nil
}

// readBinding reads the database first, as a move takes its lease in the store before it marks the database.
func (s *Store) readBinding(ctx context.Context) (identity database.Identity, b binding, err error) {
	if identity, err = s.attachment.db.Identity(ctx); err == nil {
		b, err = s.bind(ctx, "read", binding{})
	}
	return identity, b, err
}

// claim binds a store that has no database yet. Each step can be repeated, and by several nodes.
func (s *Store) claim(ctx context.Context, db *database.DB, identity database.Identity, b binding, place string) (_ binding, err error) {
	var earlier string // the store's token before it lost its data
	if trusted := s.attachment.trusted.Load(); trusted != nil {
		earlier = trusted.Owner
	}
	if owner := identity.Owner; owner != "" && owner != b.Owner && owner != earlier && !s.attachment.options.IsPrivate {
		return b, otherStoreError(place)
	}
	if b, err = s.bind(ctx, "bind", binding{Owner: cmp.Or(earlier, rand.Text()), Place: place}); err != nil {
		return b, err
	}
	if b.ID != "" && b.ID != identity.ID {
		return b, nil // another node came first, with another database
	}
	if err := db.SetOwner(ctx, identity.Owner, b.Owner); errors.Is(err, database.ErrOtherOwner) {
		return b, otherStoreError(place)
	} else if err != nil {
		return b, err
	}
	if err := s.recordInheritedNames(ctx, db); err != nil {
		return b, err
	}
	return s.bind(ctx, "bind", binding{Owner: b.Owner, ID: identity.ID, Place: place})
}

// restoreBinding gives a store that has lost its data its token back. The next check does the rest.
func (s *Store) restoreBinding(ctx context.Context) error {
	trusted := s.attachment.trusted.Load()
	if trusted == nil {
		return nil
	}
	_, err := s.bind(ctx, "bind", binding{Owner: trusted.Owner, Place: trusted.Place})
	if errors.Is(err, redisx.ErrUnavailable) || errors.Is(err, redisx.ErrDamaged) {
		return nil // the server's primary holds up no app, and the next check tries again
	}
	return err
}

func checkFileExists(b binding, url string) error {
	if path, isFile := strings.CutPrefix(url, "sqlite:"); isFile && b.ID != "" {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return otherDatabaseError(b, "there is no file "+path+" here")
		}
	}
	return nil
}

func otherDatabaseError(b binding, problem string) error {
	advice := ""
	if strings.HasPrefix(b.Place, "sqlite:") {
		advice = " A SQLite file serves one node: for more, run `duepost database move --to postgres://…` beside it."
	}
	return fmt.Errorf("%w: this store keeps its history and dead letters in %s, but %s. Set DATABASE_URL to that database.%s "+
		"If it is lost for good, run `duepost database reset`", ErrWrongDatabase, b.Place, problem, advice)
}

func otherStoreError(place string) error {
	return fmt.Errorf("%w: %s belongs to another store. Check REDIS_URL, or give this store a database of its own. "+
		"If this store replaces one that was lost, run `duepost database adopt`", ErrWrongDatabase, place)
}
