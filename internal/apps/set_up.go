package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/signing"
)

const (
	setUpsPerPipeline = 250
	pipelinesAtOnce   = 2 // so that one is being written while Redis runs the other
)

// checkPrimary refuses a primary that could lose messages, or that denies commands on an app's keys.
func (s *Store) checkPrimary(ctx context.Context, primary redisx.Server, app string) (info redisx.Info, denied DeniedCommands, err error) {
	if info, err = s.awaitLoaded(ctx, primary); err == nil {
		info = info.Or(s.stated)
		denied, err = TryCommands(ctx, primary, app)
	}
	if err != nil {
		return info, denied, fmt.Errorf("REDIS_URL: cannot reach the store: %w", err)
	}
	return info, denied, errors.Join(checkCommands(denied, MinReplicas(s.minReplicas, info.HasReplicas())), info.CheckDurable(s.allowNoAOF), info.CheckSized())
}

func checkCommands(denied DeniedCommands, minReplicas int) error {
	if err := denied.Check(minReplicas); err != nil {
		return fmt.Errorf("REDIS_URL: %w", err)
	}
	return nil
}

// start checks a primary, and sets up the apps on it.
func (s *Store) start(ctx context.Context, primary redisx.Server, apps []*App) error {
	info, denied, err := s.checkPrimary(ctx, primary, apps[0].Name())
	if err != nil {
		return err
	}
	if len(denied.Notices) > 0 {
		s.log.Warn("the store refuses notices, so work may wait a second, or longer among hundreds of apps", "app", apps[0].Name(), "commands", denied.Notices)
	}

	var pipelines errgroup.Group
	pipelines.SetLimit(pipelinesAtOnce)
	for some := range slices.Chunk(apps, setUpsPerPipeline) {
		pipelines.Go(func() error { return s.setUpAll(ctx, some, info) })
	}
	if err := pipelines.Wait(); err != nil {
		return err
	}
	// This counts replicas that are down, too.
	return checkCommands(denied, slices.MaxFunc(apps, func(a, b *App) int { return a.MinReplicas - b.MinReplicas }).MinReplicas)
}

func (s *Store) setUpAll(ctx context.Context, apps []*App, info redisx.Info) error {
	replicas := s.replicasToRemember(info)
	replies := s.RunOnEach(ctx, apps[0].Source(setUpAppScript), apps, func(a *App) any { return a.setUpInput(replicas) })
	for i, app := range apps {
		var found setUpResult
		packed, err := replies[i].Text()
		if err != nil || redisx.Decode(packed, &found) != nil || found.Format > s.Format() || found.Occupant != nil {
			found, err = app.setUpWith(ctx, replicas) // alone, it is sent again or its error is explained
		} else if found.Created {
			err = app.confirmCreation(ctx)
		}
		if errors.Is(err, redisx.ErrDamaged) || errors.Is(err, ErrDeleted) {
			continue // the other apps start
		} else if err != nil {
			return fmt.Errorf("setting up app %s (the store must be Valkey, or Redis 7.0 or later): %w", app.Name(), err)
		}
		app.noteDatabaseName(found)
		app.MinReplicas = MinReplicas(s.minReplicas, found.HadReplicas || info.HasReplicas())
	}
	return nil
}

type setUpInput struct {
	Keys        StoredKeys `msgpack:"keys"`
	Replicas    *bool      `msgpack:"replicas"`
	Incarnation string     `msgpack:"incarnation,omitempty"`
	Format      int        `msgpack:"format"`
	// DatabaseName is the name to give an app that has none, if it had one before the store lost its data.
	DatabaseName *string `msgpack:"database_name"`
}

type setUpResult struct {
	Format       int     `msgpack:"format"`
	HadReplicas  bool    `msgpack:"had_replicas"`
	Created      bool    `msgpack:"created"`
	DatabaseName *string `msgpack:"database_name"`
	// Occupant is the incarnation whose data or seal is in the way, if any.
	Occupant *string `msgpack:"occupant"`
}

func (a *App) setUpInput(replicas *bool) setUpInput {
	keys := a.seedKeys.stored()
	keys.Redaction = message.RedactionKey(signing.NewKey())
	return setUpInput{keys, replicas, a.Incarnation, a.store.Format(), a.databaseName.Load()}
}

func (a *App) noteDatabaseName(found setUpResult) {
	if found.DatabaseName != nil {
		a.databaseName.Store(found.DatabaseName)
	}
}

func (a *App) setUp(ctx context.Context) error {
	found, err := a.setUpWith(ctx, nil)
	a.noteDatabaseName(found)
	return err
}

func (a *App) setUpWith(ctx context.Context, replicas *bool) (found setUpResult, err error) {
	if a.Removed() {
		return found, ErrDeleted
	}
	if err = a.confirm(ctx); err == nil {
		err = a.RunScript(ctx, setUpAppScript, a.setUpInput(replicas), &found)
	}
	switch {
	case err != nil:
	case found.Occupant != nil:
		if err = a.takeOver(ctx, *found.Occupant); err == nil {
			return a.setUpWith(ctx, replicas)
		}
	case found.Created:
		err = a.confirmCreation(ctx)
	case found.Format > redisx.FormatWithDatabase:
		err = fmt.Errorf("its data is in format %d and this duepost reads up to format %d: upgrade duepost", found.Format, redisx.FormatWithDatabase)
	case found.Format > a.store.Format():
		err = errors.New("its history and dead letters are in a database: set DATABASE_URL or, if that is lost for good, run `duepost database reset`")
	}
	return found, err
}

// awaitLoaded waits while primary reads its data from disk.
func (s *Store) awaitLoaded(ctx context.Context, primary redisx.Server) (redisx.Info, error) {
	announce := sync.OnceFunc(func() { s.log.Info("waiting for the store to load its data") })
	for {
		info, err := redisx.ReadInfo(ctx, primary)
		if err != nil || info["loading"] != "1" {
			return info, err
		}
		if announce(); !loop.Sleep(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}
