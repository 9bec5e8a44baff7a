package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/node"
)

func newDevCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dev",
		Short: "Serve on a laptop: make a token, allow loopback destinations, print the lines to paste",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load()
			if err != nil {
				return err
			}
			if settings, err = config.ForDev(settings); err != nil {
				return err
			}
			n, err := node.Start(cmd.Context(), settings, newLogger(settings))
			if err != nil {
				return err
			}
			if err := printCredentials(cmd.Context(), cmd.OutOrStdout(), n, settings); err != nil {
				return errors.Join(err, n.Close())
			}
			return n.Run(cmd.Context())
		},
	}
}

// printCredentials asks the store for the keys, as they may have been rotated.
func printCredentials(ctx context.Context, out io.Writer, n *node.Node, settings config.Settings) error {
	token := settings.Tokens.Preferring(auth.Publish | auth.Read | auth.Manage)
	if err := n.Store.AuditSecret(ctx, n.Store.CommandCaller(), token.App, "keys.reveal", apps.JWTKeys); err != nil {
		return err
	}
	keys, err := n.Store.App(token.App).Keys(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, `
Give these to your app:

QSTASH_URL=%[1]s
QSTASH_TOKEN=%[2]s
QSTASH_CURRENT_SIGNING_KEY=%s
QSTASH_NEXT_SIGNING_KEY=%s
UPSTASH_REDIS_REST_URL=%[1]s/redis
UPSTASH_REDIS_REST_TOKEN=%[2]s
UPSTASH_VECTOR_REST_URL=%[1]s/vector/default
UPSTASH_VECTOR_REST_TOKEN=%[2]s
SVIX_SERVER_URL=%[1]s
SVIX_AUTH_TOKEN=%[2]s

A Svix SDK takes the last two as new Svix(token, { serverUrl }).
Keys under /redis are kept. For ones that may be evicted, use %[1]s/cache

Keep this for duepost app and duepost token, or to sign in to the console as the admin:

ADMIN_TOKEN=%[6]s

This link opens the console, once: %[1]s%[5]s

`, n.BaseURL, token.Secret(), keys.JWT.Current, keys.JWT.Next, n.ConsoleLinks.New(token), settings.AdminToken.Token.Secret())
	return err
}
