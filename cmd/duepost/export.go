package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/embedded"
)

func newExportCommand() *cobra.Command {
	var only []string
	command := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Back up apps and their tokens, messages, schedules, settings and keys",
		Long: "Back up every app to FILE, or to standard output if FILE is - or left out.\n" +
			"It takes the same settings as serve, and works whether or not duepost is running.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := standardStream
			if len(args) > 0 {
				path = args[0]
			}
			return runExport(cmd.Context(), path, only)
		},
	}
	command.Flags().StringSliceVar(&only, "app", nil, "export only these apps")
	return command
}

func runExport(ctx context.Context, path string, only []string) error {
	if path == standardStream && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("an export is binary: name a FILE, or redirect standard output")
	}
	settings, err := loadBackupSettings()
	if err != nil {
		return err
	}
	if err := requireStore(settings); err != nil {
		return err
	}

	var summary backup.Summary
	write := func(out io.Writer) error {
		return withStore(ctx, settings, true, func(store *apps.Store) error {
			chosen, err := appsToExport(store, only)
			if err == nil {
				summary, err = exportWithProgress(ctx, out, chosen)
			}
			return err
		})
	}
	if path == standardStream {
		signal.Ignore(syscall.SIGPIPE) // a closed pipe must still release the export's lock
		path, err = "standard output", write(os.Stdout)
	} else {
		err = backup.WriteFile(path, write)
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "Exported to %s:\n%s", path, summary)
	}
	return err
}

// requireStore keeps a command in the wrong directory from working on an empty store.
func requireStore(settings config.Settings) error {
	if settings.RedisURL == "" {
		if exists, err := embedded.Exists(settings.DataDir); err != nil {
			return fmt.Errorf("DATA_DIR: %w", err)
		} else if !exists {
			return fmt.Errorf("DATA_DIR %s holds no store: run this where duepost runs, or set DATA_DIR or REDIS_URL", settings.DataDir)
		}
	}
	return nil
}

func appsToExport(store *apps.Store, only []string) ([]*apps.App, error) {
	var available []string
	for _, app := range store.Apps() {
		available = append(available, app.Name())
	}
	if len(available) == 0 {
		return nil, errors.New("the store has no apps, so there is nothing to export")
	}
	names, err := chooseApps(available, only, "the store")
	chosen := make([]*apps.App, len(names))
	for i, name := range names {
		chosen[i] = store.App(name)
	}
	return chosen, err
}

func exportWithProgress(ctx context.Context, out io.Writer, apps []*apps.App) (backup.Summary, error) {
	var estimate int64
	for _, app := range apps {
		if err := app.Store().AuditSecret(ctx, app.Store().CommandCaller(), app.Name(), "app.export", app.Name()); err != nil {
			return nil, err
		}
		size, err := backup.AppSize(ctx, app)
		if err != nil {
			return nil, err
		}
		estimate += size
	}
	bar := newProgress("Exporting", estimate)
	defer bar.clear()
	return backup.Export(ctx, out, apps, bar)
}
