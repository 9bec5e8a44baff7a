package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/backup/location"
	"github.com/duepost/duepost/internal/config"
)

type importOptions struct {
	only          []string
	identity      string
	merge, dryRun bool
}

func newImportCommand() *cobra.Command {
	var options importOptions
	command := &cobra.Command{
		Use:   "import FILE|URL",
		Short: "Restore an export or a backup",
		Long: "Restore the export or backup in FILE, at a file:// or s3:// URL, or on standard\n" +
			"input if FILE is -. A folder or a prefix stands for its newest backup.\n" +
			"It takes the same settings as serve, and works whether or not duepost is running.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runImport(cmd.Context(), args[0], options)
		},
	}
	command.Flags().StringSliceVar(&options.only, "app", nil, "import only these apps")
	command.Flags().BoolVar(&options.merge, "merge", false, "add to apps that are not empty, or resume an import that was cut off")
	command.Flags().StringVar(&options.identity, "identity", "", "decrypt with the private key in this `FILE`")
	command.Flags().BoolVar(&options.dryRun, "dry-run", false, "check the whole file and list what it holds, without opening the store")
	return command
}

func runImport(ctx context.Context, source string, options importOptions) error {
	settings, err := loadBackupSettings()
	if err != nil {
		return err
	}
	var identities []age.Identity
	if options.identity != "" {
		if identities, err = backup.ReadIdentities(options.identity); err != nil {
			return fmt.Errorf("--identity: %w", err)
		}
	}
	content, err := openSource(ctx, source, settings)
	if err != nil {
		return err
	}
	file, err := backup.Unpack(content, identities)
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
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
	names, err := chooseApps(archive.Contents.Apps(), options.only, "the export")
	if err != nil {
		return err
	}
	if options.dryRun {
		maps.DeleteFunc(archive.Contents, func(app string, _ map[string]int) bool { return !slices.Contains(names, app) })
		fmt.Fprintf(os.Stderr, "Nothing was imported. The export of %s is whole, and holds:\n%s", archive.Time.Format(time.RFC3339), archive.Contents)
		if archive.AuditEntries > 0 {
			fmt.Fprintf(os.Stderr, "  audit entries: %d\n", archive.AuditEntries)
		}
		return nil
	}
	if settings.AdminToken.Token == nil {
		if err := requireTokens(names, settings.Tokens.Apps()); err != nil {
			return err
		}
	}

	if archive.Revoked, err = readRevoked(ctx, source, settings); err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}

	var summary backup.Summary
	err = withStore(ctx, settings, false, func(store *apps.Store) (err error) {
		bar := newProgress("Importing", size)
		defer bar.clear()
		summary, err = archive.Restore(ctx, store, names, options.merge, bar)
		return err
	})
	if err == nil {
		fmt.Fprintf(os.Stderr, "Imported the export of %s:\n%s", archive.Time.Format(time.RFC3339), summary)
	}
	return err
}

func openSource(ctx context.Context, source string, settings config.Settings) (io.ReadCloser, error) {
	if source == standardStream {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return nil, errors.New("standard input is a terminal: name a FILE, or pipe an export in")
		}
		return io.NopCloser(os.Stdin), nil
	}
	place, err := locate(source, settings)
	if err != nil {
		return nil, fmt.Errorf("URL: %w", err)
	}
	content, found, err := location.OpenNewest(ctx, place)
	if err == nil && found != place.String() {
		fmt.Fprintf(os.Stderr, "The newest backup is %s.\n", found)
	}
	return content, err
}

func locate(source string, settings config.Settings) (location.Location, error) {
	if location.IsURL(source) {
		return location.Parse(source, settings.Proxy())
	}
	return location.Folder(source), nil
}

// readRevoked returns the revoked tokens that are listed with the source, and at BACKUP_URL.
func readRevoked(ctx context.Context, source string, settings config.Settings) ([]string, error) {
	read := func(source string) ([]string, error) {
		if source == "" || source == standardStream {
			return nil, nil
		}
		place, err := locate(source, settings)
		if err != nil {
			return nil, err
		}
		return location.ReadRevoked(ctx, place)
	}
	ids, err := read(source)
	if err != nil {
		return nil, err
	}
	more, err := read(settings.BackupURL)
	if err != nil {
		return nil, fmt.Errorf("BACKUP_URL: %w\nIt says which tokens have been revoked; to import without that, leave BACKUP_URL unset", err)
	}
	return append(ids, more...), nil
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
