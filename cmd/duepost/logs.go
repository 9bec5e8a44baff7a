package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/message"
)

const followInterval = 500 * time.Millisecond

func newLogsCommand() *cobra.Command {
	var filters filterFlags
	command := &cobra.Command{
		Use:     "logs",
		Short:   "Show the latest steps in messages' lives, or follow them",
		Example: "  duepost logs --follow --state error,failed",
		Args:    cobra.NoArgs,
	}
	follow := command.Flags().BoolP("follow", "f", false, "go on printing new entries until interrupted")
	limit := command.Flags().IntP("limit", "n", 50, "how many of the latest entries to print")
	filters.addTo(command, sinceFlag, untilFlag, filterFlag{"state", "state", "only entries with these `states`"},
		filterFlag{"text", "bodyText", "only messages whose body holds this `text`, in any case"})
	command.MarkFlagsMutuallyExclusive("follow", untilFlag.name)
	states := []string{"IN_PROGRESS"}
	for _, state := range message.States {
		states = append(states, string(state))
	}
	completeWith(command, "state", states...)

	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		filter, err := filters.filter()
		if err = errors.Join(err, checkLimit(*limit, 0)); err != nil {
			return err
		}
		latest, tail, err := r.api.Tail(ctx, filter, *limit)
		if err != nil {
			return err
		}
		for _, log := range latest {
			if err := r.printLog(log); err != nil {
				return err
			}
		}
		if *follow {
			return followLog(ctx, r, tail)
		}
		if len(latest) == 0 {
			r.remark("No log entries.")
		}
		return nil
	})
}

// followLog outlasts a restart of the server, and misses nothing.
func followLog(ctx context.Context, r remote, tail *client.Tail) error {
	r.remark("Following %s until you interrupt.", r.api.URL())
	for wasFailing := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
		var printErr error
		err := tail.Read(ctx, func(log client.Log) error {
			printErr = r.printLog(log)
			return printErr
		})
		if printErr != nil || client.IsRefusal(err) {
			return err
		}
		if err != nil && !wasFailing && ctx.Err() == nil {
			r.remark("Still trying: %v", err)
		}
		wasFailing = err != nil
	}
}

// printLog uses fixed columns, as the entries to come are not known.
func (o output) printLog(log client.Log) error {
	detail := describeResponse(log.ResponseStatus, log.Error)
	if log.State == message.StateRetry {
		detail = "at " + localTime(log.NextDeliveryTime)
	}
	if detail != "" {
		detail = "  " + detail
	}
	return o.print(log.Raw, "%s  %-16s  %s  %s%s", localTime(log.Time), log.State, log.MessageID, describeDestination(log.URL, log.PullQueue)+describeRedirect(log.RedirectedTo), detail)
}
