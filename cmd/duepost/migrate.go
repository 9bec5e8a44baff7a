package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/migrate"
)

func newMigrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Copy URL groups, queues and schedules from a QStash account",
		Long: "Copy URL groups, queues and schedules from the account that MIGRATE_FROM_URL and\n" +
			"MIGRATE_FROM_TOKEN describe to the duepost that QSTASH_URL and QSTASH_TOKEN do.\n" +
			"The source is only read. Schedules arrive paused, and whatever is already here is left as it is.",
		Args: cobra.NoArgs,
	}
	from := command.Flags().String("from", "", "the source's `URL`, in place of MIGRATE_FROM_URL")
	dryRun := command.Flags().Bool("dry-run", false, "report what would be copied, and change nothing")

	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		source, err := migrationSource(*from)
		if err != nil {
			return err
		}
		migration, err := migrate.Prepare(ctx, source, r.api)
		if err != nil {
			return err
		}

		var results []migrate.Result
		bar := newProgress("Migrating", int64(migration.Size()))
		err = migration.Run(ctx, *dryRun, func(result migrate.Result) {
			results = append(results, result)
			bar.add(1)
		})
		bar.clear()
		printErr := printTable(r.output, results, []string{"KIND", "NAME", "OUTCOME", "NOTE"}, func(result migrate.Result) (any, []string) {
			return result, []string{string(result.Kind), result.Name, string(result.Outcome), result.Note}
		})
		if err = cmp.Or(err, printErr); err != nil {
			return err
		}
		return concludeMigration(r.output, results, *dryRun)
	})
}

func migrationSource(address string) (*client.Client, error) {
	configured, urlErr := config.Variable("MIGRATE_FROM_URL")
	token, tokenErr := config.Variable("MIGRATE_FROM_TOKEN")
	if err := cmp.Or(urlErr, tokenErr); err != nil {
		return nil, err
	}
	if address = cmp.Or(address, configured); address == "" || token == "" {
		return nil, errors.New("set MIGRATE_FROM_URL and MIGRATE_FROM_TOKEN to the QSTASH_URL and QSTASH_TOKEN of the account to copy")
	}
	source, err := client.New(address, token)
	if err != nil {
		return nil, fmt.Errorf("the source: %w", err)
	}
	return source, nil
}

func concludeMigration(o output, results []migrate.Result, dryRun bool) error {
	counts := map[migrate.Outcome]int{}
	for _, result := range results {
		counts[result.Outcome]++
	}
	if dryRun {
		o.remark("Nothing was changed: %d to copy, %d already here.", counts[migrate.WouldCopy], counts[migrate.Exists])
	} else {
		o.remark("%d copied, %d already here. Pause each schedule at the source before you resume it here.", counts[migrate.Copied], counts[migrate.Exists])
	}
	if left := counts[migrate.NotCopied]; left > 0 {
		return fmt.Errorf("%s cannot be copied", english.Plural(left, "item", ""))
	}
	return nil
}
