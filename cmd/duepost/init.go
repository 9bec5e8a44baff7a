package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/config"
)

const afterInit = `Wrote %s with an admin token, a token and signing keys for the app %q,
and passwords for the stores in compose.yaml.

Next:
  1. Start the server in this directory: duepost serve
     Or, with BASE_URL set in that file: docker compose up --detach --wait
  2. Give clients the secret in HTTP_TOKENS (after the colon) as QSTASH_TOKEN.
  3. Give receivers the two keys in SIGNING_KEYS as QSTASH_CURRENT_SIGNING_KEY
     and QSTASH_NEXT_SIGNING_KEY.
  4. Keep ADMIN_TOKEN for yourself: duepost app and duepost token use it to add
     apps and tokens, and it signs in to the console.
`

func newInitCommand() *cobra.Command {
	var app, baseURL string
	command := &cobra.Command{
		Use:   "init",
		Short: "Write " + config.File + " with fresh tokens, signing keys and store passwords",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			app = strings.TrimSpace(app)
			if err := config.WriteFresh(config.File, app, strings.TrimSpace(baseURL)); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), afterInit, config.File, app)
			return err
		},
	}
	command.Flags().StringVar(&app, "app", "default", "name of the app the secrets are for")
	command.Flags().StringVar(&baseURL, "base-url", "", "the server's public address, such as https://duepost.example.com; compose.yaml needs it")
	return command
}
