package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

func newScheduleCommand() *cobra.Command {
	return newParentCommand("schedule", "Create, list, run, pause, resume or delete schedules",
		newScheduleCreateCommand(), newScheduleListCommand(), newScheduleGetCommand(),
		newScheduleActionCommand(scheduleAction{"Run", "Ran", "Publish schedules' messages now, between their ticks", false, (*client.Client).RunSchedule}),
		newScheduleActionCommand(scheduleAction{"Pause", "Paused", "Stop schedules from firing", false, (*client.Client).PauseSchedule}),
		newScheduleActionCommand(scheduleAction{"Resume", "Resumed", "Let schedules fire from their next tick", false, (*client.Client).ResumeSchedule}),
		newScheduleActionCommand(scheduleAction{"Delete", "Deleted", "Delete schedules, but not what they have published", true, (*client.Client).DeleteSchedule}),
	)
}

func newScheduleCreateCommand() *cobra.Command {
	var flags messageFlags
	command := &cobra.Command{
		Use:     "create DESTINATION --cron EXPRESSION",
		Short:   "Publish a message on every tick of a cron expression, and print the schedule's id",
		Example: "  duepost schedule create https://example.com/report --id report --cron 'CRON_TZ=Europe/Berlin 30 8 * * MON-FRI'",
		Args:    cobra.ExactArgs(1),
	}
	flags.addTo(command,
		optionFlag{"cron", "Upstash-Cron", "cron `expression`, such as '*/5 * * * *' or @daily"},
		optionFlag{"id", "Upstash-Schedule-Id", "an `id` of your choice"},
	)
	cobra.CheckErr(command.MarkFlagRequired("cron"))
	paused := command.Flags().Bool("paused", false, "do not fire until resumed; --paused=false resumes one that is replaced")
	replace := command.Flags().Bool("replace", false, "replace any schedule that has this --id")

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		message, err := flags.message(args[0])
		if err != nil {
			return err
		}
		if command.Flags().Changed("paused") {
			message.Options.Set("Duepost-Paused", strconv.FormatBool(*paused))
		}
		if id := message.Options.Get("Upstash-Schedule-Id"); id != "" && !*replace {
			if exists, err := r.api.HasSchedule(ctx, id); err != nil {
				return err
			} else if exists {
				return fmt.Errorf("schedule %s exists: add --replace to replace it whole", id)
			}
		}
		id, err := r.api.PutSchedule(ctx, message)
		if err != nil {
			return err
		}
		return r.print(map[string]string{"scheduleId": id}, "%s", id)
	})
}

type scheduleAction struct {
	verb, past, short string
	destroys          bool
	apply             func(api *client.Client, ctx context.Context, id string) error
}

func newScheduleActionCommand(action scheduleAction) *cobra.Command {
	var consent consent
	command := &cobra.Command{
		Use:               strings.ToLower(action.verb) + " ID...",
		Short:             action.short,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeScheduleIDs,
	}
	if action.destroys {
		consent.addFlag(command)
	}

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		ids := slices.Compact(slices.Sorted(slices.Values(args)))
		for _, id := range ids {
			if _, err := r.api.Schedule(ctx, id); err != nil {
				return fmt.Errorf("%w: %w", errDeclined, err)
			}
		}
		if action.destroys && len(ids) > 1 {
			if err := consent.require(ctx, r, action.verb+" "+english.Plural(len(ids), "schedule", "")); err != nil {
				return err
			}
		}
		for _, id := range ids {
			if err := action.apply(r.api, ctx, id); err != nil {
				return err
			}
			if err := r.print(map[string]string{strings.ToLower(action.past): id}, "%s %s.", action.past, id); err != nil {
				return err
			}
		}
		return nil
	})
}
