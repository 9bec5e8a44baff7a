package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/terminal"
)

func newKeysCommand() *cobra.Command {
	return newParentCommand("keys", "Show or rotate the keys that receivers verify with", newKeysShowCommand(), newKeysRotateCommand())
}

func newKeysShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show", Short: "Print the signing keys, as lines for a receiver's .env", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		keys, err := r.api.Keys(ctx)
		if err != nil {
			return err
		}
		return printKeys(r.output, keys)
	})
}

func newKeysRotateCommand() *cobra.Command {
	var consent consent
	command := &cobra.Command{
		Use:   "rotate",
		Short: "Sign with the next key from now on, and make a new next key",
		Long: "Sign with the next key from now on, and make a new next key.\n" +
			"Give receivers the new pair before you rotate again, or they will refuse every request.",
		Args: cobra.NoArgs,
	}
	consent.addFlag(command)
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		if err := consent.require(ctx, r, "Retire the current signing key"); err != nil {
			return err
		}
		keys, err := r.api.RotateKeys(ctx)
		if err != nil {
			return err
		}
		r.remark("Give receivers these keys before you rotate again.")
		return printKeys(r.output, keys)
	})
}

func printKeys(o output, keys client.Keys) error {
	if o.asJSON {
		return terminal.WriteJSON(o.out, keys)
	}
	_, err := fmt.Fprintf(o.out, "QSTASH_CURRENT_SIGNING_KEY=%s\nQSTASH_NEXT_SIGNING_KEY=%s\n", terminal.Line(keys.Current), terminal.Line(keys.Next))
	return err
}
