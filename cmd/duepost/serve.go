package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/node"
)

func newServeCommand() *cobra.Command {
	var hold bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the API, the scheduler and delivery",
		Long:  "Run the API, the scheduler and delivery, with settings from the environment and then .env.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load()
			if err != nil {
				return err
			}
			if len(settings.Tokens.Apps()) == 0 && settings.AdminToken.Token == nil {
				return errors.New("HTTP_TOKENS is not set, nor is ADMIN_TOKEN: run `duepost init` to write a .env, or `duepost dev` to try duepost out")
			}
			start := node.Start
			if hold {
				start = node.StartHeld
			}
			n, err := start(cmd.Context(), settings, newLogger(settings))
			if err != nil {
				return err
			}
			return n.Run(cmd.Context())
		},
	}
	command.Flags().BoolVar(&hold, "hold", false, "answer reads, but refuse writes and deliver nothing, as for a restore drill")
	return command
}
