package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/embedded"
	"github.com/duepost/duepost/internal/terminal"
)

func newSalvageCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "salvage NEW_DIR",
		Short: "Copy what can be read of a damaged embedded store to a new directory",
		Long: "Copy what can be read of the embedded store in DATA_DIR to NEW_DIR, and say what was kept and skipped.\n" +
			"It takes the same settings as serve, and changes nothing in DATA_DIR.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := config.Load()
			if err != nil {
				return err
			}
			if settings.RedisURL != "" {
				return errors.New("REDIS_URL is set, and salvage reads only the embedded store's files: unset it, and set DATA_DIR")
			}
			report, err := embedded.Salvage(cmd.Context(), settings.DataDir, args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n\nThe copy loads. To use it, start duepost with DATA_DIR set to %s\n",
				terminal.Lines(strings.Join(report, "\n")), args[0])
			return err
		},
	}
}
