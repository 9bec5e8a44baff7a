package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup"
)

func newImportCommand() *cobra.Command {
	var only []string
	var merge bool
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Restore an export",
		Long: "Restore the export in FILE, or on standard input if FILE is -.\n" +
			"It takes the same settings as serve, and works whether or not duepost is running.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runImport(cmd.Context(), args[0], only, merge)
		},
	}
	command.Flags().StringSliceVar(&only, "app", nil, "import only these apps")
	command.Flags().BoolVar(&merge, "merge", false, "add to apps that are not empty, or resume an import that was cut off")
	return command
}

func runImport(ctx context.Context, path string, only []string, merge bool) error {
	settings, err := loadBackupSettings()
	if err != nil {
		return err
	}
	file, err := openExport(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}

	bar := newProgress("Verifying", size)
	archive, err := backup.Verify(ctx, file, bar)
	bar.clear()
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	names, err := chooseApps(archive.Contents.Apps(), only, "the export")
	if err != nil {
		return err
	}
	if settings.AdminToken.Token == nil {
		if err := requireTokens(names, settings.Tokens.Apps()); err != nil {
			return err
		}
	}

	var summary backup.Summary
	err = withStore(ctx, settings, false, func(store *apps.Store) (err error) {
		bar := newProgress("Importing", size)
		defer bar.clear()
		summary, err = archive.Restore(ctx, store, names, merge, bar)
		return err
	})
	if err == nil {
		fmt.Fprintf(os.Stderr, "Imported the export of %s:\n%s", archive.Time.Format(time.RFC3339), summary)
	}
	return err
}

// openExport returns a file that can be read more than once.
func openExport(path string) (*os.File, error) {
	if path == standardStream {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return nil, errors.New("standard input is a terminal: name a FILE, or pipe an export in")
		}
		return backup.Spool(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	defer file.Close()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a directory, not an export", path)
	}
	return backup.Spool(file)
}

func requireTokens(apps, withTokens []string) error {
	var refusals []error
	for _, app := range apps {
		if !slices.Contains(withTokens, app) {
			refusals = append(refusals, fmt.Errorf(
				"app %q is in the export but has no token here: set ADMIN_TOKEN, add %q to HTTP_TOKENS, or choose other apps with --app", app, app+":<token>"))
		}
	}
	return errors.Join(refusals...)
}
