package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
)

func newAuditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "Show who changed, deleted, replayed or revealed what, newest first",
		Long: "Show who changed, deleted, replayed or revealed what, newest first.\n" +
			"With ADMIN_TOKEN it shows every app's entries. Without that, it shows those of QSTASH_TOKEN's app.",
		Example: "  duepost audit --action schedule.delete --since 7d",
		Args:    cobra.NoArgs,
	}
	limit := command.Flags().IntP("limit", "n", 100, "how many to list, at most")
	var filters filterFlags
	filters.addOnly(command, sinceFlag, untilFlag,
		filterFlag{"action", "action", "only these `actions`, such as schedule.delete, or all of a subject's, such as schedule"},
		filterFlag{"app", "app", "only the entries of the app with this `name` (needs ADMIN_TOKEN)"})

	read := (*client.Client).Audit
	connect := func() (*client.Client, error) {
		if token, _ := config.Variable("ADMIN_TOKEN"); token == "" && !command.Flags().Changed("app") {
			return client.FromEnvironment()
		}
		read = (*client.Client).AdminAudit
		return client.AdminFromEnvironment()
	}
	return callsWith(connect, command, func(ctx context.Context, r remote, _ []string) error {
		filter, err := filters.filter()
		if err = errors.Join(err, checkLimit(*limit, 1)); err != nil {
			return err
		}
		var entries []client.AuditEntry
		for entry, err := range read(r.api, ctx, filter) {
			if err != nil {
				return err
			}
			if len(entries) == *limit {
				defer r.remark("There are more than these %d: raise --limit, or add a filter.", *limit)
				break
			}
			entries = append(entries, entry)
		}
		if len(entries) == 0 {
			r.remark("No audit entries.")
		}
		return printTable(r.output, entries, []string{"TIME", "APP", "TOKEN", "VIA", "IP", "ACTION", "TARGET"}, describeAuditEntry)
	})
}

func describeAuditEntry(e client.AuditEntry) (any, []string) {
	target := e.Target
	if notes := (apps.AuditEntry{At: e.Time, Until: e.Until, Count: e.Count, Repeats: e.Repeats, Unconfirmed: e.Unconfirmed}).Notes(); notes != "" {
		target += " (" + notes + ")"
	}
	return e.Raw, []string{localTime(e.Time), cmp.Or(e.App, "-"), strings.TrimSpace(e.Token + " " + e.TokenID), e.Via, cmp.Or(e.IP, "-"), e.Action, target}
}
