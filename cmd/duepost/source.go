package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/terminal"
)

func newSourceCommand() *cobra.Command {
	return newParentCommand("source", "Set, list, show or delete the sources that receive providers' webhooks",
		newSourceSetCommand(), newSourceListCommand(), newSourceShowCommand(), newSourceReplaceURLCommand(), newSourceDeleteCommand())
}

func newSourceListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the sources, with their URLs", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		sources, err := r.api.Sources(ctx)
		if err != nil {
			return err
		}
		if len(sources) == 0 {
			r.remark("No sources.")
		}
		return printTable(r.output, sources, []string{"NAME", "PROVIDER", "ROUTES", "URL"}, func(s client.Source) (any, []string) {
			return s.Raw, []string{s.Name, s.Provider, strconv.Itoa(len(s.Routes)), s.URL}
		})
	})
}

func newSourceShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show NAME", Short: "Show a source's routes, its counts and why it has refused requests", Args: cobra.ExactArgs(1)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		source, err := r.api.Source(ctx, args[0])
		if err != nil {
			return err
		}
		activity, err := r.api.SourceActivity(ctx, args[0])
		if err != nil {
			return err
		}
		if !r.asJSON {
			return terminal.WriteTable(r.out, describeSource(source, activity))
		}
		fields := map[string]json.RawMessage{"activity": activity.Raw}
		if err := json.Unmarshal(source.Raw, &fields); err != nil {
			return err
		}
		return terminal.WriteJSON(r.out, fields)
	})
}

func describeSource(s client.Source, a client.SourceActivity) [][]string {
	rows := [][]string{{"Name", s.Name}, {"URL", s.URL}, {"Provider", s.Provider}, {"Secrets", strconv.Itoa(s.SecretCount)}}
	if h := s.HMAC; h != nil {
		rows = append(rows, []string{"Signature", fmt.Sprintf("%s: %s… (%s, %s)", h.Header, h.Prefix, h.Algorithm, h.Encoding)})
	}
	if s.RateLimit > 0 {
		rows = append(rows, []string{"Rate limit", fmt.Sprint(s.RateLimit, " a second")})
	}
	for i, route := range s.Routes {
		rows = append(rows, []string{fmt.Sprint("Route ", i+1), describeRoute(route)})
	}
	rows = append(rows,
		[]string{"Requests", fmt.Sprintf("%d stored, %d duplicate, %d unmatched, %d refused", a.Stored, a.Duplicates, a.Unmatched, a.Refused)},
		[]string{"Last event", localTime(a.LastEventAt)})
	problem := func(p client.SourceProblem) string {
		return fmt.Sprintf("%s (%d, the last at %s)", p.Cause, p.Count, localTime(p.LastAt))
	}
	for _, p := range a.Refusals {
		rows = append(rows, []string{fmt.Sprint("Refused with ", p.Status), problem(p)})
	}
	for _, p := range a.RouteProblems {
		rows = append(rows, []string{fmt.Sprint("Error in route ", p.Route), problem(p)})
	}
	return rows
}

func describeRoute(route client.Route) string {
	text := cmp.Or(strings.Join(route.Events, ","), "*")
	if route.When != "" {
		text += " when " + route.When
	}
	text += " -> " + route.Destination
	for _, name := range slices.Sorted(maps.Keys(route.Headers)) {
		text += fmt.Sprintf("; %s: %s", name, route.Headers[name])
	}
	return text
}

func newSourceReplaceURLCommand() *cobra.Command {
	var consent consent
	command := &cobra.Command{Use: "replace-url NAME", Short: "Give a source a new URL, and print it; the old one stops working", Args: cobra.ExactArgs(1)}
	consent.addFlag(command)
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if err := consent.require(ctx, r, "Replace the URL of the source "+args[0]); err != nil {
			return err
		}
		source, err := r.api.ReplaceSourceURL(ctx, args[0])
		if err != nil {
			return err
		}
		return r.print(source.Raw, "%s", source.URL)
	})
}

func newSourceDeleteCommand() *cobra.Command {
	var consent consent
	command := &cobra.Command{Use: "delete NAME", Short: "Delete a source; its URL stops working for good", Args: cobra.ExactArgs(1)}
	consent.addFlag(command)
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if _, err := r.api.Source(ctx, args[0]); client.IsRefusal(err) { // one that is damaged can still be deleted
			return err
		}
		if err := consent.require(ctx, r, "Delete the source "+args[0]); err != nil {
			return err
		}
		if err := r.api.DeleteSource(ctx, args[0]); err != nil {
			return err
		}
		return r.print(map[string]string{"deleted": args[0]}, "Deleted %s.", args[0])
	})
}
