package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

func newEraseCommand() *cobra.Command {
	var label string
	var yes consent
	command := &cobra.Command{
		Use:   "erase {ID | --label LABEL}",
		Short: "Erase the content of a message, or of all that has a label, for good",
		Args:  cobra.MaximumNArgs(1),
	}
	command.Flags().StringVar(&label, "label", "", "erase every message and workflow run that has this `LABEL`")
	yes.addFlag(command)
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		id, label := strings.Join(args, ""), strings.TrimSpace(label)
		if (id == "") == (label == "") {
			return errors.New("give either a message's id or --label")
		}
		action := "Erase message " + id
		if label != "" {
			action = fmt.Sprintf("Erase everything with the label %q", label)
		}
		if err := yes.require(ctx, r, action); err != nil {
			return err
		}
		erased, err := r.api.Erase(ctx, id, label)
		if err != nil {
			return err
		}
		return r.print(erased, "Erased %s and %s.", english.Plural(erased.Messages, "message", ""), english.Plural(erased.Runs, "workflow run", ""))
	})
}
