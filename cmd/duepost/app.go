package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/terminal"
)

func newAppCommand() *cobra.Command {
	return newParentCommand("app", "Create, list, limit, suspend or delete apps",
		newAppListCommand(), newAppShowCommand(), newAppCreateCommand(), newAppUpdateCommand(),
		newAppSuspendCommand("suspend", "Suspend an app, and keep its data", "Suspended", true),
		newAppSuspendCommand("resume", "Resume a suspended app", "Resumed", false),
		newAppDeleteCommand(),
	)
}

// newAppArgCommand is a command whose one argument is an existing app.
func newAppArgCommand(name, short string) *cobra.Command {
	return &cobra.Command{Use: name + " APP", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: completeAppName}
}

func newAppListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List apps, with their use and quotas", Args: cobra.NoArgs}
	return callsAdminAPI(command, func(ctx context.Context, r remote, _ []string) error {
		apps, err := collect(r.api.Apps(ctx))
		if err != nil {
			return err
		}
		if len(apps) == 0 {
			r.remark("No apps.")
		}
		return printTable(r.output, apps, []string{"NAME", "STATE", "MESSAGES/S", "STORED", "SET BY"}, func(a client.App) (any, []string) {
			return a.Raw, []string{a.Name, a.State, describeRate(a), describeStored(a), describeOrigin(a.FromEnvironment)}
		})
	})
}

func newAppShowCommand() *cobra.Command {
	command := newAppArgCommand("show", "Show one app")
	command.Aliases = []string{"get"}
	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		app, err := r.api.App(ctx, args[0])
		if err != nil {
			return err
		}
		if r.asJSON {
			return terminal.WriteJSON(r.out, app.Raw)
		}
		return terminal.WriteTable(r.out, [][]string{
			{"Name", app.Name},
			{"State", app.State},
			{"Set by", describeOrigin(app.FromEnvironment)},
			{"Created", localTime(app.CreatedAt)},
			{"Messages a second", describeRate(app)},
			{"Stored", describeStored(app)},
			{"Room for vectors", config.ByteSize(*cmp.Or(app.Quotas.VectorBytes, new(int64(apps.DefaultVectorBytes)))).String()},
		})
	})
}

func newAppCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create APP", Short: "Create an app", Args: cobra.ExactArgs(1),
		Example: "  duepost app create shop --messages-per-second 100 --store-bytes 64MiB",
	}
	readQuotas := addQuotaFlags(command)
	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		quotas, err := readQuotas()
		if err != nil {
			return err
		}
		app, err := r.api.CreateApp(ctx, args[0], quotas)
		if err != nil {
			return err
		}
		defer r.remark("Give it a token with: duepost token create %s --name NAME", app.Name)
		return r.print(app.Raw, "Created %s.", app.Name)
	})
}

func newAppUpdateCommand() *cobra.Command {
	command := newAppArgCommand("update", "Set or remove an app's quotas")
	readQuotas := addQuotaFlags(command)
	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		quotas, err := readQuotas()
		if err != nil {
			return err
		} else if quotas == (client.Quotas{}) {
			return errors.New("nothing to change: give --messages-per-second, --store-bytes or --vector-bytes")
		}
		app, err := r.api.UpdateApp(ctx, args[0], client.AppChanges{Quotas: quotas})
		if err != nil {
			return err
		}
		return r.print(app.Raw, "Updated %s.", app.Name)
	})
}

// addQuotaFlags returns a function that reads the quotas whose flags were given.
func addQuotaFlags(command *cobra.Command) func() (client.Quotas, error) {
	flags := command.Flags()
	rate := flags.Int64("messages-per-second", 0, "how many `messages` the app may publish each second; 0 is no quota")
	flags.String("store-bytes", "", "the `size` of what it may hold in the store, such as 64MiB; 0 is no quota")
	flags.String("vector-bytes", "", "the `size` of the vectors that it may hold, such as 4GiB; 0 is the default of 1GiB")
	return func() (quotas client.Quotas, _ error) {
		if flags.Changed("messages-per-second") {
			quotas.MessagesPerSecond = rate
		}
		for name, quota := range map[string]**int64{"store-bytes": &quotas.StoreBytes, "vector-bytes": &quotas.VectorBytes} {
			if !flags.Changed(name) {
				continue
			}
			var bytes config.ByteSize
			if text := flags.Lookup(name).Value.String(); bytes.UnmarshalText([]byte(strings.TrimSpace(text))) != nil {
				return quotas, fmt.Errorf("--%s: %.40q is not a size such as 64MiB", name, text)
			}
			*quota = new(int64(bytes))
		}
		return quotas, nil
	}
}

func newAppSuspendCommand(name, short, past string, suspended bool) *cobra.Command {
	return callsAdminAPI(newAppArgCommand(name, short), func(ctx context.Context, r remote, args []string) error {
		app, err := r.api.UpdateApp(ctx, args[0], client.AppChanges{Suspended: &suspended})
		if err != nil {
			return err
		}
		return r.print(app.Raw, "%s %s.", past, app.Name)
	})
}

func newAppDeleteCommand() *cobra.Command {
	command := newAppArgCommand("delete", "Delete an app with its tokens and all its data")
	confirmation := command.Flags().String("confirm", "", "the app's `name` again, instead of being asked for it")
	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		app, err := r.api.App(ctx, args[0])
		if err != nil {
			return err
		}
		answer := strings.TrimSpace(*confirmation)
		if !command.Flags().Changed("confirm") {
			question := fmt.Sprintf("Delete %s at %s, with its tokens and all its data?", app.Name, r.api.URL())
			if answer, err = ask(ctx, question, "Type its name:", "--confirm "+app.Name); err != nil {
				return err
			}
		}
		if answer != app.Name {
			return fmt.Errorf("%.70q is not the app's name, so %w", answer, errDeclined)
		}
		if err := r.api.DeleteApp(ctx, app.Name); err != nil {
			return err
		}
		return r.print(map[string]string{"name": app.Name, "state": "deleting"}, "Deleting %s. It is listed until its data is gone.", app.Name)
	})
}

func describeRate(a client.App) string {
	used := "-"
	if a.Usage != nil {
		used = humanize.FtoaWithDigits(a.Usage.MessagesPerSecond, 1)
	}
	if quota := a.Quotas.MessagesPerSecond; quota != nil {
		return used + " of " + strconv.FormatInt(*quota, 10)
	}
	return used
}

func describeStored(a client.App) string {
	used := "-"
	if a.Usage != nil {
		used = config.ByteSize(a.Usage.StoreBytes).String()
	}
	if quota := a.Quotas.StoreBytes; quota != nil {
		return used + " of " + config.ByteSize(*quota).String()
	}
	return used
}

func describeOrigin(fromEnvironment bool) string {
	if fromEnvironment {
		return "HTTP_TOKENS"
	}
	return "admin"
}

func collect[T any](list iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func completeAppName(cmd *cobra.Command, given []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	api, err := client.AdminFromEnvironment()
	if err != nil || len(given) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	apps, _ := collect(api.Apps(ctx)) // a shell has nowhere to show the error
	for _, app := range apps {
		if strings.HasPrefix(app.Name, prefix) {
			names = append(names, terminal.Line(app.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
