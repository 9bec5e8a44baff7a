package apps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/loop"
)

// moveLease is how long a database stays closed to writes after the command that was moving it has died.
const moveLease = 15 * time.Second

var errMoveLapsed = errors.New("the move lost touch with the store for too long, so the old database stays in use: run it again")

// MoveDatabase copies the store's database into an empty one, which then becomes the
// store's. Nodes may run meanwhile, as their writes to the old one fail. The last step
// alone changes the store's database, so a move that is cut off has changed nothing.
func (s *Store) MoveDatabase(ctx context.Context, target *database.DB, progress func(done, total int64)) (err error) {
	if s.Database() == nil {
		return errors.New("the store has no database to move: to give it one, set DATABASE_URL and start duepost")
	}
	defer s.Audit(ctx, s.CommandCaller(), serverName, "database.move", target.String(), &err)
	if err := s.checkBinding(ctx); err != nil {
		return err
	}
	b := s.attachment.trusted.Load().binding
	found, err := target.Identity(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", target, err)
	case found.Owner == b.Owner:
		return fmt.Errorf("%s is the store's database already", target)
	case found.Owner != "" && !strings.HasPrefix(found.Owner, b.successor("")): // which an earlier try leaves
		return fmt.Errorf("%s is or has been a store's database: name an empty one", target)
	}

	b.Move = rand.Text()
	if err := s.beginMove(ctx, b); err != nil {
		return err
	}
	if err = s.whileRenewing(ctx, b, func(ctx context.Context) error { return s.copyDatabase(ctx, b, target, found, progress) }); err == nil {
		err = s.finishMove(ctx, b, target)
	}
	if err != nil {
		// If these fail too, a node opens the database again once the lease is over.
		ctx := context.WithoutCancel(ctx)
		_, _ = s.bind(ctx, "cancel_move", b)
		_ = s.checkBinding(ctx)
	}
	return err
}

// beginMove takes the lease, and outwaits that of a command that has died.
func (s *Store) beginMove(ctx context.Context, b binding) error {
	for deadline := time.Now().Add(moveLease + time.Second); time.Now().Before(deadline); {
		if found, err := s.bind(ctx, "begin_move", b); err != nil || found.Move == b.Move {
			return err
		}
		if !loop.Sleep(ctx, 250*time.Millisecond) {
			return ctx.Err()
		}
	}
	return errors.New("another command is moving the database")
}

func (s *Store) whileRenewing(ctx context.Context, b binding, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer stop(nil)
	renewing.Go(func() {
		for loop.Sleep(ctx, moveLease/5) {
			if found, err := s.bind(ctx, "renew_move", b); err == nil && found.Move != b.Move {
				stop(errMoveLapsed)
			}
		}
	})
	err := work(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

func (s *Store) copyDatabase(ctx context.Context, b binding, target *database.DB, found database.Identity, progress func(done, total int64)) error {
	if err := s.checkBinding(ctx); err != nil { // which opens what an earlier try has closed
		return err
	}
	if err := s.Database().SetOwner(ctx, b.Owner, b.closedFor(b.Move)); err != nil {
		return fmt.Errorf("%s: %w", s.Database(), err)
	}
	if err := target.SetOwner(ctx, found.Owner, b.successor(b.Move)); err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	target.Guard(func(context.Context) (string, error) { return b.successor(b.Move), nil })
	if id, err := target.ID(ctx); err != nil {
		return err
	} else if id == b.ID {
		if err := target.DiscardCopy(ctx); err != nil {
			return err
		}
	}
	return s.Database().CopyTo(ctx, target, progress)
}

func (s *Store) finishMove(ctx context.Context, b binding, target *database.DB) error {
	next := binding{Owner: b.successor(b.Move), ID: b.ID, Place: target.String(), Move: b.Move}
	found, err := s.bind(ctx, "finish_move", next)
	if err == nil && found.Owner != next.Owner {
		return errMoveLapsed
	}
	return err
}
