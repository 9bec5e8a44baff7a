package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/config"
)

const afterInit = `Wrote %s with a token and signing keys for the app %q.

Next:
  1. Start the server in this directory: duepost serve
  2. Give clients the secret in HTTP_TOKENS (after the colon) as QSTASH_TOKEN.
  3. Give receivers the two keys in SIGNING_KEYS as QSTASH_CURRENT_SIGNING_KEY
     and QSTASH_NEXT_SIGNING_KEY.
`

func newInitCommand() *cobra.Command {
	var app string
	command := &cobra.Command{
		Use:   "init",
		Short: "Write " + config.File + " with a fresh token and signing keys",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			app = strings.TrimSpace(app)
			if err := config.WriteFresh(config.File, app); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), afterInit, config.File, app)
			return err
		},
	}
	command.Flags().StringVar(&app, "app", "default", "name of the app the secrets are for")
	return command
}
