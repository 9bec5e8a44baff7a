package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/terminal"
)

const (
	scheduleActive = "active"
	schedulePaused = "paused"

	// completionTimeout keeps a server that is down from freezing the shell.
	completionTimeout = 5 * time.Second
)

var scheduleFilterFlags = []filterFlag{
	{"url", "url", "only those to exactly this `URL`"},
	{"label", "label", "only those with one of these `labels`"},
	{"queue", "queueName", "only those that publish to these `queues`"},
	{"group", "topicName", "only those to these URL `groups`"},
}

func newScheduleListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List schedules", Args: cobra.NoArgs}
	stateFlag := command.Flags().String("state", "", "only those that are active, or paused")
	failedOnly := command.Flags().Bool("failed", false, "only those whose last tick failed, or sent nothing")
	idsOnly := command.Flags().Bool("ids", false, "print nothing but their ids")
	limit := command.Flags().Int("limit", 0, "list at most this many; 0 is all")
	filters := filterFlags{byParameter: map[string]*[]string{}}
	for _, flag := range scheduleFilterFlags {
		filters.byParameter[flag.parameter] = command.Flags().StringArray(flag.name, nil, flag.usage)
	}
	completeWith(command, "state", scheduleActive, schedulePaused)

	callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		state := strings.ToLower(strings.TrimSpace(*stateFlag))
		if command.Flags().Changed("state") && state != scheduleActive && state != schedulePaused {
			return fmt.Errorf("--state: %.40q is neither %s nor %s", state, scheduleActive, schedulePaused)
		}
		filter, err := filters.filter()
		if err = cmp.Or(err, checkLimit(*limit, 0)); err != nil {
			return err
		}
		schedules, err := readSchedules(ctx, r.api, filter)
		if err != nil {
			return err
		}
		schedules = slices.DeleteFunc(schedules, func(s client.Schedule) bool {
			return state != "" && stateOf(s) != state || *failedOnly && !hasFailed(s)
		})
		slices.SortFunc(schedules, func(a, b client.Schedule) int { return cmp.Compare(a.ID, b.ID) })
		if *limit > 0 {
			schedules = schedules[:min(len(schedules), *limit)]
		}
		if len(schedules) == 0 {
			r.remark("No schedules.")
		}
		for _, s := range schedules {
			if s.CronWarning != "" {
				r.remark("%s: %s", s.ID, s.CronWarning)
			}
		}
		if *idsOnly {
			return printScheduleIDs(r.output, schedules)
		}
		return printTable(r.output, schedules, []string{"ID", "STATE", "CRON", "NEXT", "LAST", "DESTINATION"}, func(s client.Schedule) (any, []string) {
			return s.Raw, []string{s.ID, stateOf(s), s.Cron, localTime(s.NextScheduleTime), lastResult(s), s.Destination}
		})
	})
	command.MarkFlagsMutuallyExclusive("ids", "json")
	return command
}

// readSchedules asks for pages only with a filter, as QStash has neither.
func readSchedules(ctx context.Context, api *client.Client, filter url.Values) (schedules []client.Schedule, err error) {
	if len(filter) == 0 {
		return api.Schedules(ctx)
	}
	for schedule, err := range api.SchedulesMatching(ctx, filter) {
		if err != nil {
			return nil, fmt.Errorf("filtering schedules: %w", err)
		}
		schedules = append(schedules, schedule)
	}
	return schedules, nil
}

func printScheduleIDs(o output, schedules []client.Schedule) error {
	for _, s := range schedules {
		if err := o.print(s.ID, "%s", s.ID); err != nil {
			return err
		}
	}
	return nil
}

func newScheduleGetCommand() *cobra.Command {
	command := &cobra.Command{Use: "get ID", Short: "Show one schedule", Args: cobra.ExactArgs(1), ValidArgsFunction: completeScheduleIDs}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		s, err := r.api.Schedule(ctx, args[0])
		if err != nil {
			return err
		}
		if r.asJSON {
			return terminal.WriteJSON(r.out, s.Raw)
		}
		return terminal.WriteTable(r.out, describeSchedule(s))
	})
}

func describeSchedule(s client.Schedule) [][]string {
	rows := [][]string{
		{"Id", s.ID},
		{"State", stateOf(s)},
		{"Cron", s.Cron},
		{"Warning", s.CronWarning},
		{"Destination", s.Destination},
		{"Next tick", localTime(s.NextScheduleTime)},
		{"Last tick", localTime(s.LastScheduleTime)},
		{"Last run", strings.Join(lastStates(s), ", ")},
		{"Error", s.Error},
		{"Queue", s.QueueName},
	}
	options := s.Options()
	for _, name := range slices.Sorted(maps.Keys(options)) {
		rows = append(rows, []string{name, strings.Join(options[name], ", ")})
	}
	if len(s.BodyBase64) > 0 {
		s.Body = strconv.Itoa(len(s.BodyBase64)) + " bytes that are not text"
	}
	rows = append(rows, []string{"Body", s.Body})
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}

func stateOf(s client.Schedule) string {
	if s.IsPaused {
		return schedulePaused
	}
	return scheduleActive
}

// lastStates are several for a schedule whose tick went to a group.
func lastStates(s client.Schedule) []string {
	return slices.Compact(slices.Sorted(maps.Values(s.LastScheduleStates)))
}

func lastResult(s client.Schedule) string {
	if s.Error != "" {
		return "NOT_SENT"
	}
	return cmp.Or(strings.Join(lastStates(s), ","), "-")
}

func hasFailed(s client.Schedule) bool {
	return s.Error != "" || slices.Contains(lastStates(s), "FAIL")
}

func completeScheduleIDs(cmd *cobra.Command, given []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	api, err := client.FromEnvironment()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	schedules, _ := api.Schedules(ctx) // a shell has nowhere to show the error
	for _, s := range schedules {
		if strings.HasPrefix(s.ID, prefix) && !slices.Contains(given, s.ID) {
			ids = append(ids, cobra.CompletionWithDesc(terminal.Line(s.ID), terminal.Line(stateOf(s)+", "+s.Cron)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
