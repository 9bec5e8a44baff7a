package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/message"
)

func newCustomerCommand() *cobra.Command {
	return newParentCommand("customer", "Create, list or delete customers, send one a webhook, or open its portal",
		newCustomerCreateCommand(), newCustomerListCommand(), newCustomerDeleteCommand(), newCustomerPortalCommand(), newCustomerSendCommand())
}

func newCustomerCreateCommand() *cobra.Command {
	command := &cobra.Command{Use: "create NAME", Short: "Create a customer, and print its id", Args: cobra.ExactArgs(1)}
	uid := command.Flags().String("uid", "", "your own `id` for it, which can stand for its id")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		customer, err := r.api.CreateCustomer(ctx, client.NewCustomer{Name: args[0], UID: strings.TrimSpace(*uid)})
		if err != nil {
			return err
		}
		return r.print(customer.Raw, "%s", customer.ID)
	})
}

func newCustomerListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List customers, oldest first", Args: cobra.NoArgs}
	limit := command.Flags().Int("limit", 100, "list at most this many")
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		if err := checkLimit(*limit, 1); err != nil {
			return err
		}
		var customers []client.Customer
		for customer, err := range r.api.Customers(ctx) {
			if err != nil {
				return err
			}
			if len(customers) == *limit {
				r.remark("There are more: raise --limit to see them.")
				break
			}
			customers = append(customers, customer)
		}
		if len(customers) == 0 {
			r.remark("No customers.")
		}
		return printTable(r.output, customers, []string{"ID", "UID", "NAME", "CREATED"}, func(c client.Customer) (any, []string) {
			return c.Raw, []string{c.ID, cmp.Or(c.UID, "-"), c.Name, localTime(c.CreatedAt.UnixMilli())}
		})
	})
}

func newCustomerDeleteCommand() *cobra.Command {
	var consent consent
	command := &cobra.Command{Use: "delete CUSTOMER", Short: "Delete a customer and its endpoints", Args: cobra.ExactArgs(1)}
	consent.addFlag(command)
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		customer, err := r.api.Customer(ctx, args[0])
		if err != nil {
			return err
		}
		if err := consent.require(ctx, r, fmt.Sprintf("Delete the customer %q and its endpoints", customer.Name)); err != nil {
			return err
		}
		if err := r.api.DeleteCustomer(ctx, customer.ID); err != nil {
			return err
		}
		return r.print(map[string]string{"deleted": customer.ID}, "Deleted %s.", args[0])
	})
}

func newCustomerPortalCommand() *cobra.Command {
	var access client.PortalAccess
	command := &cobra.Command{Use: "portal CUSTOMER", Short: "Print a link to a customer's portal", Args: cobra.ExactArgs(1)}
	expiresIn := command.Flags().String("expires-in", "7d", "the `duration` for which the link works, from 1h to 7d")
	command.Flags().BoolVar(&access.ReadOnly, "read-only", false, "let it change nothing, and see no secret")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		expiry, err := message.ParsePositiveDuration(strings.TrimSpace(*expiresIn), math.MaxInt64/2)
		if err != nil {
			return fmt.Errorf("--expires-in: %w", err)
		}
		access.ExpirySeconds = max(1, int64(expiry/time.Second))
		link, err := r.api.OpenPortal(ctx, args[0], access)
		if err != nil {
			return err
		}
		return r.print(link, "%s", link.URL)
	})
}

func newCustomerSendCommand() *cobra.Command {
	var webhook client.NewWebhook
	command := &cobra.Command{
		Use:     "send CUSTOMER EVENT-TYPE",
		Short:   "Send a webhook to a customer's endpoints, and print its id",
		Example: `  duepost customer send acme invoice.paid -d '{"invoice": 42}'`,
		Args:    cobra.ExactArgs(2),
	}
	data := command.Flags().StringP("data", "d", "{}", "the `payload`, a JSON object; @FILE reads a file, and @- standard input")
	command.Flags().StringVar(&webhook.EventID, "event-id", "", "your own `id` for it; a repeat is refused")
	command.Flags().StringSliceVar(&webhook.Channels, "channels", nil, "the `channels` to send it on")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) (err error) {
		if webhook.Payload, err = readArgument(*data); err != nil {
			return fmt.Errorf("--data: %w", err)
		}
		webhook.EventType, webhook.Channels = args[1], trimmed(webhook.Channels)
		id, err := r.api.SendWebhook(ctx, args[0], webhook)
		if err != nil {
			return err
		}
		return r.print(map[string]string{"id": id}, "%s", id)
	})
}

// trimmed takes the spaces from around a list's items. An empty list stays empty, and none stays none.
func trimmed(items []string) []string {
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}
