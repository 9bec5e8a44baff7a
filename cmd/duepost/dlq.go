package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

// maxBulk bounds the ids that are held between the count and the work.
const maxBulk = 1_000_000

var deadLetterFilterFlags = []filterFlag{
	sinceFlag, untilFlag,
	{"status", "responseStatus", "only these HTTP `statuses`; 0 is no response"},
	{"text", "bodyText", "only messages whose body holds this `text`, in any case"},
}

func newDLQCommand() *cobra.Command {
	return newParentCommand("dlq", "List, retry or delete dead letters",
		newDLQListCommand(),
		newDLQActionCommand(deadLetterAction{"Retry", "Retried", "Publish dead letters anew, oldest first", (*client.Client).RetryDeadLetters}),
		newDLQActionCommand(deadLetterAction{"Delete", "Deleted", "Delete dead letters", (*client.Client).DeleteDeadLetters}),
	)
}

func newDLQListCommand() *cobra.Command {
	var filters filterFlags
	command := &cobra.Command{Use: "list", Short: "List dead letters, newest first", Args: cobra.NoArgs}
	limit := command.Flags().IntP("limit", "n", 100, "how many to list, at most")
	filters.addTo(command, deadLetterFilterFlags...)

	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		filter, err := filters.filter()
		if err = errors.Join(err, checkLimit(*limit, 1)); err != nil {
			return err
		}
		var letters []client.DeadLetter
		for letter, err := range r.api.DeadLetters(ctx, filter) {
			if err != nil {
				return err
			}
			if len(letters) == *limit {
				defer r.remark("There are more than these %d: raise --limit, or add a filter.", *limit)
				break
			}
			letters = append(letters, letter)
		}
		if len(letters) == 0 {
			r.remark("No dead letters.")
		}
		return printTable(r.output, letters, []string{"ID", "FAILED", "MESSAGE", "DESTINATION", "RESPONSE"}, func(d client.DeadLetter) (any, []string) {
			destination := describeDestination(d.URL, d.PullQueue) + describeRedirect(d.RedirectedTo)
			return d.Raw, []string{d.ID, localTime(d.FailedAt()), d.MessageID, destination, describeResponse(d.ResponseStatus, d.Error)}
		})
	})
}

type deadLetterAction struct {
	verb, past, short string
	apply             func(api *client.Client, ctx context.Context, ids []string) (int, error)
}

func newDLQActionCommand(action deadLetterAction) *cobra.Command {
	var filters filterFlags
	var consent consent
	name := strings.ToLower(action.verb)
	command := &cobra.Command{
		Use:     name + " [ID...]",
		Short:   action.short,
		Long:    action.short + ". Choose them by id, by filters or with --all.",
		Example: "  duepost dlq " + name + " --status 502,503 --since 2h",
	}
	all := command.Flags().Bool("all", false, "every dead letter")
	filters.addTo(command, deadLetterFilterFlags...)
	consent.addFlag(command)

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		filter, err := filters.filter()
		if err != nil {
			return err
		}
		// Everything has to be asked for by name, or an empty shell variable would mean it.
		var ids []string
		switch byID, byFilter := len(args) > 0, len(filter) > 0; {
		case byID && !byFilter && !*all:
			ids, err = namedDeadLetters(ctx, r.api, args)
		case !byID && byFilter != *all:
			ids, err = matchingDeadLetters(ctx, r.api, filter)
		default:
			err = errors.New("choose dead letters in one way: by id, by filters or with --all")
		}
		if err == nil && len(ids) > 0 && len(args) != 1 {
			err = consent.require(ctx, r, action.verb+" "+countDeadLetters(len(ids)))
		}
		if err != nil {
			return err
		}
		return action.run(ctx, r, ids)
	})
}

// run works on the ids that were counted, and so never on one that failed since.
func (a deadLetterAction) run(ctx context.Context, r remote, ids []string) error {
	bar, done := newProgress(a.verb, int64(len(ids))), 0
	for batch := range slices.Chunk(ids, client.DeadLetterBatch) {
		count, err := a.apply(r.api, ctx, batch)
		if done += count; err != nil {
			bar.clear()
			return fmt.Errorf("stopped after %d of %s: %w", done, countDeadLetters(len(ids)), err)
		}
		bar.add(len(batch))
	}
	bar.clear()
	return r.print(map[string]int{strings.ToLower(a.past): done}, "%s %s.", a.past, countDeadLetters(done))
}

func namedDeadLetters(ctx context.Context, api *client.Client, ids []string) ([]string, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	existing, err := api.ExistingDeadLetters(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		if i == len(existing) || existing[i] != id {
			return nil, fmt.Errorf("dead letter %.60q not found, so %w; the ids are in the first column of \"duepost dlq list\"", id, errDeclined)
		}
	}
	return ids, nil
}

func matchingDeadLetters(ctx context.Context, api *client.Client, filter url.Values) (ids []string, err error) {
	filter.Set("order", "earliestFirst")
	for letter, err := range api.DeadLetters(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if ids = append(ids, letter.ID); len(ids) > maxBulk {
			return nil, fmt.Errorf("more than %s match: take them in parts, with --until", countDeadLetters(maxBulk))
		}
	}
	return ids, nil
}

func countDeadLetters(count int) string { return english.Plural(count, "dead letter", "") }
