package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

func newTokenCommand() *cobra.Command {
	return newParentCommand("token", "Create, list or revoke an app's tokens", newTokenListCommand(), newTokenCreateCommand(), newTokenRevokeCommand())
}

func newTokenListCommand() *cobra.Command {
	command := newAppArgCommand("list", "List an app's tokens, without their secrets")
	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		tokens, err := collect(r.api.Tokens(ctx, args[0]))
		if err != nil {
			return err
		}
		if len(tokens) == 0 {
			r.remark("No tokens.")
		}
		return printTable(r.output, tokens, []string{"ID", "NAME", "SCOPES", "EXPIRES", "LAST USED", "SET BY"}, func(t client.Token) (any, []string) {
			return t.Raw, []string{
				t.ID, cmp.Or(t.Name, "-"), strings.Join(t.Scopes, ","), localTime(t.ExpiresAt), localTime(t.LastUsedAt), describeOrigin(t.FromEnvironment),
			}
		})
	})
}

func newTokenCreateCommand() *cobra.Command {
	var wanted client.NewToken
	command := newAppArgCommand("create", "Create a token, and print its secret this once")
	command.Example = "  duepost token create shop --name checkout --scopes publish,read --expires-in 90d"
	flags := command.Flags()
	flags.StringVar(&wanted.Name, "name", "", "what the token is for, as lists and the audit log will show it")
	flags.StringSliceVar(&wanted.Scopes, "scopes", nil, "what it may do, such as publish,read or hook=GROUP or commands=get+set,prefix=cart: (default: all but metrics)")
	expiresIn := flags.String("expires-in", "", "a `duration` after which it stops working, such as 90d (default: never)")
	cobra.CheckErr(command.MarkFlagRequired("name"))
	completeWith(command, "scopes", "publish", "read", "manage", "kv", "queues", "webhooks", "metrics", "hook=", "commands=", "prefix=")

	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		// An empty flag is sent, and refused, or an unset shell variable would mean the most that a token can have.
		if flags.Changed("expires-in") {
			wanted.ExpiresIn = expiresIn
		}
		token, err := r.api.CreateToken(ctx, args[0], wanted)
		if err != nil {
			return err
		}
		r.remark("Created token %s. Save its secret, which is shown only this once.", token.ID)
		return r.print(token.Raw, "%s", token.Secret)
	})
}

func newTokenRevokeCommand() *cobra.Command {
	command := &cobra.Command{Use: "revoke APP ID", Short: "Revoke a token", Args: cobra.ExactArgs(2), ValidArgsFunction: completeAppName}
	return callsAdminAPI(command, func(ctx context.Context, r remote, args []string) error {
		if err := r.api.RevokeToken(ctx, args[0], args[1]); err != nil {
			return err
		}
		return r.print(map[string]string{"revoked": args[1]}, "Revoked %s.", args[1])
	})
}
