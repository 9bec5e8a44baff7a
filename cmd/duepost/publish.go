package main

import (
	"context"

	"github.com/spf13/cobra"
)

func newPublishCommand() *cobra.Command {
	var flags messageFlags
	command := &cobra.Command{
		Use:     "publish DESTINATION",
		Short:   "Publish a message to a URL or a URL group, and print its id",
		Example: `  duepost publish https://example.com/hook --delay 10m -H 'Content-Type: application/json' -d '{"user": 7}'`,
		Args:    cobra.ExactArgs(1),
	}
	flags.addTo(command, optionFlag{"deduplication-id", "Upstash-Deduplication-Id", "`id` that makes a repeat harmless"})

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		message, err := flags.message(args[0])
		if err != nil {
			return err
		}
		receipts, err := r.api.Publish(ctx, message)
		if err != nil {
			return err
		}
		for _, receipt := range receipts {
			if receipt.Deduplicated {
				r.remark("%s was published before, and nothing new was stored.", receipt.MessageID)
			}
			if err := r.print(receipt, "%s", receipt.MessageID); err != nil {
				return err
			}
		}
		return nil
	})
}
