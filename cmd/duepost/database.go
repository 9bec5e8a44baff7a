package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/node"
	"github.com/duepost/duepost/internal/redisx"
)

func newDatabaseCommand() *cobra.Command {
	return newParentCommand("database", "Move the database, or go on after it or the store is lost",
		newDatabaseMoveCommand(), newDatabaseResetCommand(), newDatabaseAdoptCommand())
}

func newDatabaseMoveCommand() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use:   "move --to URL",
		Short: "Copy the database into an empty one, and make that the store's",
		Long: "Copy the database into an empty one, and make that the store's. Then set DATABASE_URL to it and restart duepost.\n" +
			"It takes the same settings as serve, and works whether or not duepost is running.",
		Example: "  duepost database move --to postgres://duepost@db.internal/duepost",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDatabaseMove(cmd.Context(), to) },
	}
	command.Flags().StringVar(&to, "to", "", "the new database's `URL`; its password may be in PGPASSWORD")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	return command
}

func runDatabaseMove(ctx context.Context, to string) error {
	settings, err := loadBackupSettings()
	if err == nil {
		err = requireStore(settings)
	}
	if err != nil {
		return err
	}
	if to, err = config.ParseDatabaseURL(to); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	target, err := database.Open(to, newLogger(settings))
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	defer target.Close()

	return withStore(ctx, settings, true, func(store *apps.Store) error {
		const percent = 100
		bar, shown := newProgress("Moving", percent), 0
		err := store.MoveDatabase(ctx, target, func(done, total int64) {
			reached := int(percent * done / max(total, done, 1))
			bar.add(reached - shown)
			shown = reached
		})
		if bar.clear(); err == nil {
			fmt.Fprintf(os.Stderr, "Moved the database to %s.\nSet DATABASE_URL to it and restart every node: until then, their history and dead letters wait in the store.\n"+
				"You can then delete %s.\n", target, store.Database())
		}
		return err
	})
}

func newDatabaseResetCommand() *cobra.Command {
	var yes consent
	command := &cobra.Command{
		Use:   "reset",
		Short: "Give up a database that is lost for good",
		Long: "Give up a database that is lost for good, and go on with the empty one in DATABASE_URL, or with none.\n" +
			"It takes the same settings as serve, and first says how many dead letters were lost.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDatabaseReset(cmd.Context(), yes) },
	}
	yes.addFlag(command)
	return command
}

func runDatabaseReset(ctx context.Context, yes consent) error {
	settings, err := loadBackupSettings()
	if err == nil {
		err = requireStore(settings)
	}
	if err != nil {
		return err
	}
	return withStoreAndDatabase(ctx, settings, func(store *apps.Store, next *database.DB) error {
		reset, err := store.PlanReset(ctx, next)
		if err != nil {
			return err
		}
		total := 0
		for _, app := range reset.Apps {
			count, err := deadletters.CountMoved(ctx, app)
			if err != nil && !errors.Is(err, redisx.ErrDamaged) {
				return fmt.Errorf("app %s: %w", app.Name(), err)
			} else if count > 0 {
				fmt.Fprintf(os.Stderr, "%s had %s in it.\n", app.Name(), english.Plural(int(count), "dead letter", ""))
				total += int(count)
			}
		}
		loss := fmt.Sprintf("%s, with its history, its audit log and %s", reset.Lost, english.Plural(total, "dead letter", ""))
		if !strings.HasPrefix(reset.Lost, "sqlite:") { // whose vectors are in a file of their own
			loss += ", and any vectors"
		}
		if err := yes.requireFor(ctx, "Give up "+loss+"?"); err != nil {
			return err
		}
		err = reset.Apply(ctx, total, func(ctx context.Context, app *apps.App) error {
			_, err := deadletters.ForgetMoved(ctx, app)
			return err
		})
		if err == nil {
			fmt.Fprintf(os.Stderr, "Gave up %s. Start every node again with these settings.\n", loss)
		}
		return err
	})
}

func newDatabaseAdoptCommand() *cobra.Command {
	var yes consent
	command := &cobra.Command{
		Use:   "adopt",
		Short: "Give a new store the database of one that was lost",
		Long:  "Give a new store the database in DATABASE_URL, whose own store was lost.\nIt takes the same settings as serve.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			settings, err := loadBackupSettings()
			if err != nil {
				return err
			} else if settings.Database() == "" {
				return errors.New("set DATABASE_URL to the database to adopt")
			}
			return withStoreAndDatabase(ctx, settings, func(store *apps.Store, db *database.DB) error {
				err := store.AdoptDatabase(ctx, db, func() error {
					return yes.requireFor(ctx, fmt.Sprintf("Take %s from its store, which loses its history and dead letters if it still runs?", db))
				})
				if err == nil {
					fmt.Fprintf(os.Stderr, "%s is this store's database.\n", db)
				}
				return err
			})
		},
	}
	yes.addFlag(command)
	return command
}

// withStoreAndDatabase opens the two whether or not they belong together. The database is nil if there is none.
func withStoreAndDatabase(ctx context.Context, settings config.Settings, work func(*apps.Store, *database.DB) error) (err error) {
	log := newLogger(settings)
	var db *database.DB
	if settings.Database() != "" {
		if db, err = database.Open(settings.Database(), log); err != nil {
			return fmt.Errorf("DATABASE_URL: %w", err)
		}
		defer db.Close()
	}
	storage, err := node.BorrowStoreAlone(ctx, settings, log)
	if err != nil {
		return err
	}
	return errors.Join(work(storage.Store, db), storage.Close())
}
