package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func newResendCommand() *cobra.Command {
	command := &cobra.Command{Use: "resend ID", Short: "Send a delivered or cancelled message again, as a new one", Args: cobra.ExactArgs(1)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		receipt, err := r.api.Resend(ctx, strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		return r.print(receipt, "%s", receipt.MessageID)
	})
}
