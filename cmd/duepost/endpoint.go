package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

const taskPollInterval = 250 * time.Millisecond

func newEndpointCommand() *cobra.Command {
	return newParentCommand("endpoint", "Add, list, recover or delete a customer's endpoints, or print a secret",
		newEndpointAddCommand(), newEndpointListCommand(), newEndpointSecretCommand(), newOldSecretCommand(), newEndpointRecoverCommand(), newEndpointDeleteCommand())
}

func newEndpointAddCommand() *cobra.Command {
	var wanted client.NewEndpoint
	command := &cobra.Command{Use: "add CUSTOMER URL", Short: "Add an endpoint, and print its id", Args: cobra.ExactArgs(2)}
	flags := command.Flags()
	flags.StringVar(&wanted.UID, "uid", "", "your own `id` for it, which can stand for its id")
	flags.StringVar(&wanted.Description, "description", "", "what it is for")
	flags.StringSliceVar(&wanted.EventTypes, "event-types", nil, "the only event `types` that it gets (default: all)")
	flags.StringSliceVar(&wanted.Channels, "channels", nil, "the only `channels` that it gets (default: all)")
	secret := flags.String("secret", "", "a `secret` to import; @FILE reads a file, and @- standard input (default: a random one)")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		text, err := readArgument(*secret)
		if err != nil {
			return fmt.Errorf("--secret: %w", err)
		}
		// Or a command that failed earlier in a pipe would leave the receiver with the wrong one.
		if wanted.Secret = strings.TrimSpace(string(text)); wanted.Secret == "" && flags.Changed("secret") {
			return errors.New("--secret is empty")
		}
		wanted.URL, wanted.UID = args[1], strings.TrimSpace(wanted.UID)
		wanted.EventTypes, wanted.Channels = trimmed(wanted.EventTypes), trimmed(wanted.Channels)
		endpoint, err := r.api.CreateEndpoint(ctx, args[0], wanted)
		if err != nil {
			return err
		}
		return r.print(endpoint.Raw, "%s", endpoint.ID)
	})
}

func newEndpointListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list CUSTOMER", Short: "List a customer's endpoints", Args: cobra.ExactArgs(1)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		endpoints, err := collect(r.api.Endpoints(ctx, args[0]))
		if err != nil {
			return err
		}
		if len(endpoints) == 0 {
			r.remark("No endpoints.")
		}
		return printTable(r.output, endpoints, []string{"ID", "UID", "STATE", "EVENT TYPES", "URL"}, func(e client.CustomerEndpoint) (any, []string) {
			state := "enabled"
			if e.Disabled {
				state = "disabled"
			}
			return e.Raw, []string{e.ID, cmp.Or(e.UID, "-"), state, cmp.Or(strings.Join(e.EventTypes, ","), "all"), e.URL}
		})
	})
}

func newEndpointSecretCommand() *cobra.Command {
	command := &cobra.Command{Use: "secret CUSTOMER ENDPOINT", Short: "Print the secret that an endpoint verifies with", Args: cobra.ExactArgs(2)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		secret, err := r.api.EndpointSecret(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return r.print(map[string]string{"key": secret}, "%s", secret)
	})
}

func newOldSecretCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "old-secret URL",
		Short:   "Print the secret that a URL's receiver holds from Duepost-Signature: standard-webhooks",
		Example: "  duepost endpoint old-secret https://acme.example/hook |\n    duepost endpoint add acme https://acme.example/hook --secret @-",
		Args:    cobra.ExactArgs(1),
	}
	isEarlier := command.Flags().Bool("before-rotation", false, "the receiver got its secret before the webhook keys were last rotated")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		secrets, err := r.api.OldSecrets(ctx, args[0])
		if err != nil {
			return err
		}
		secret := secrets.BeforeRotation
		if !*isEarlier {
			secret = secrets.Secret
			r.remark("If you have rotated the webhook keys since this receiver got its secret, add --before-rotation.")
		}
		return r.print(map[string]string{"key": secret}, "%s", secret)
	})
}

func newEndpointRecoverCommand() *cobra.Command {
	command := &cobra.Command{Use: "recover CUSTOMER ENDPOINT", Short: "Send again every webhook that failed to reach an endpoint", Args: cobra.ExactArgs(2)}
	sinceFlag := command.Flags().String("since", "", "the `time` to go back to, up to 14 days ago: 2h, 2030-01-31 or 2030-01-31T09:00:00Z")
	cobra.CheckErr(command.MarkFlagRequired("since"))
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		until := time.Now() // first, so that "14d" is no more than that
		since, err := parseMoment(strings.TrimSpace(*sinceFlag))
		if err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		task, err := r.api.Recover(ctx, args[0], args[1], since, until)
		if err != nil {
			return err
		}
		r.remark("Started %s, which goes on even if you interrupt this command.", task.ID)
		if task, err = awaitTask(ctx, r.api, task.ID); err != nil {
			return err
		}
		return r.print(task, "Webhooks sent again: %d.", task.Data.MessagesSent)
	})
}

func awaitTask(ctx context.Context, api *client.Client, id string) (client.Task, error) {
	for {
		task, err := api.Task(ctx, id)
		if err != nil || task.Status == "finished" {
			return task, err
		} else if task.Status != "running" {
			return task, fmt.Errorf("%s has %s; webhooks sent again: %d", id, task.Status, task.Data.MessagesSent)
		}
		select {
		case <-ctx.Done():
			return task, ctx.Err()
		case <-time.After(taskPollInterval):
		}
	}
}

func newEndpointDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete CUSTOMER ENDPOINT", Short: "Delete an endpoint", Args: cobra.ExactArgs(2)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if err := r.api.DeleteEndpoint(ctx, args[0], args[1]); err != nil {
			return err
		}
		return r.print(map[string]string{"deleted": args[1]}, "Deleted %s.", args[1])
	})
}
