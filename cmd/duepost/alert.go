package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

const allEvents = "all"

func newAlertCommand() *cobra.Command {
	return newParentCommand("alert", "Choose who is told of trouble, and see what is firing",
		newAlertSetCommand(), newAlertListCommand(), newAlertFiringCommand(), newAlertTestCommand(), newAlertDeleteCommand())
}

func newAlertSetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "set NAME",
		Short:   "Create an alert, or change what the flags name",
		Example: "  duepost alert set ops --to env:SLACK_WEBHOOK_URL\n  duepost alert set nightly --to mailto:ops@example.com --events schedule-failed",
		Args:    cobra.ExactArgs(1),
	}
	flags := command.Flags()
	to := flags.String("to", "", "a `URL`, or mailto: and addresses"+secretForms)
	format := flags.String("format", "", "slack, discord or json, if not the `format` that the address suggests")
	events := flags.StringSlice("events", nil, "the `events` to be told of, or all")
	completeWith(command, "format", "slack", "discord", "json")

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		alert, err := r.api.Alert(ctx, args[0])
		if err != nil && client.Status(err) != http.StatusNotFound {
			return err
		} else if err != nil && !flags.Changed("to") {
			return fmt.Errorf("%w; to create it, give --to", err)
		}
		spec := client.AlertSpec{Format: *format, Events: alert.Events}
		if flags.Changed("to") {
			if spec.To, err = readSecret("to", *to); err != nil {
				return err
			}
		}
		if len(*events) == 1 && strings.EqualFold(strings.TrimSpace((*events)[0]), allEvents) {
			spec.Events = nil
		} else if flags.Changed("events") {
			spec.Events = *events
		}
		if alert, err = r.api.PutAlert(ctx, args[0], spec); err != nil {
			return err
		}
		return r.print(alert.Raw, "Saved %s: %s to %s, events: %s.", alert.Name, alert.Format, alert.To, describeEvents(alert))
	})
}

func describeEvents(a client.Alert) string {
	return cmp.Or(strings.Join(a.Events, ","), allEvents)
}

func newAlertListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the alerts, with their URLs masked", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		alerts, err := r.api.Alerts(ctx)
		if err != nil {
			return err
		}
		if len(alerts) == 0 {
			r.remark("No alerts.")
		}
		return printTable(r.output, alerts, []string{"NAME", "FORMAT", "TO", "EVENTS"}, func(a client.Alert) (any, []string) {
			return a.Raw, []string{a.Name, a.Format, a.To, describeEvents(a)}
		})
	})
}

func newAlertFiringCommand() *cobra.Command {
	command := &cobra.Command{Use: "firing", Short: "List what is wrong, whether or not an alert is told", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		troubles, err := r.api.Troubles(ctx)
		if err != nil {
			return err
		}
		if len(troubles) == 0 {
			r.remark("Nothing is firing.")
		}
		return printTable(r.output, troubles, []string{"EVENT", "SINCE", "COUNT", "SUMMARY"}, func(t client.Trouble) (any, []string) {
			return t.Raw, []string{t.Event, localTime(t.Since), strconv.FormatInt(t.Count, 10), t.Summary}
		})
	})
}

func newAlertTestCommand() *cobra.Command {
	command := &cobra.Command{Use: "test NAME", Short: "Send a test notice, and fail unless it is delivered", Args: cobra.ExactArgs(1)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		result, err := r.api.TestAlert(ctx, args[0])
		if err != nil {
			return err
		}
		if !result.Delivered {
			return fmt.Errorf("the test notice was not delivered: %s", cmp.Or(result.Failure, fmt.Sprint("HTTP ", result.Status)))
		}
		return r.print(result, "Delivered a test notice to %s.", args[0])
	})
}

func newAlertDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: "Delete an alert", Args: cobra.ExactArgs(1)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if _, err := r.api.Alert(ctx, args[0]); client.IsRefusal(err) { // one that is damaged can still be deleted
			return err
		}
		if err := r.api.DeleteAlert(ctx, args[0]); err != nil {
			return err
		}
		return r.print(map[string]string{"deleted": args[0]}, "Deleted %s.", args[0])
	})
}
