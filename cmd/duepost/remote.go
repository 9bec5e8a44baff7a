package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/terminal"
)

var errDeclined = errors.New("nothing was changed")

// remote is what a command that calls the API works with.
type remote struct {
	output
	api *client.Client
}

type remoteWork func(ctx context.Context, r remote, args []string) error

// callsAPI makes run the work of command, and gives it --json.
func callsAPI(command *cobra.Command, run remoteWork) *cobra.Command {
	return callsWith(client.FromEnvironment, command, run)
}

// callsAdminAPI is callsAPI with ADMIN_TOKEN.
func callsAdminAPI(command *cobra.Command, run remoteWork) *cobra.Command {
	return callsWith(client.AdminFromEnvironment, command, func(ctx context.Context, r remote, args []string) error {
		err := run(ctx, r, args)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Text == "no such route" {
			return fmt.Errorf("%s has no admin routes: set ADMIN_TOKEN on the server, and check QSTASH_URL", r.api.URL())
		}
		return err
	})
}

func callsWith(connect func() (*client.Client, error), command *cobra.Command, run remoteWork) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print one JSON object a line")
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.RunE = func(cmd *cobra.Command, args []string) error {
		api, err := connect()
		if err != nil {
			return err
		}
		for i, arg := range args {
			args[i] = strings.TrimSpace(arg)
		}
		return run(cmd.Context(), remote{output{cmd.OutOrStdout(), *asJSON}, api}, args)
	}
	return command
}

// newParentCommand holds subcommands. It is runnable because cobra would
// otherwise answer a misspelt one with help and success.
func newParentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	command.AddCommand(children...)
	return command
}

func completeWith(command *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// consent is the --yes of a command that cannot be undone.
type consent struct{ given bool }

func (c *consent) addFlag(command *cobra.Command) {
	command.Flags().BoolVarP(&c.given, "yes", "y", false, "do not ask for confirmation")
}

// require asks whether to take an action, such as "Delete 3 schedules".
func (c *consent) require(ctx context.Context, r remote, action string) error {
	return c.requireFor(ctx, fmt.Sprintf("%s at %s?", action, r.api.URL()))
}

// requireFor asks a whole question.
func (c *consent) requireFor(ctx context.Context, question string) error {
	if c.given {
		return nil
	}
	answer, err := ask(ctx, question, "[y/N]", "--yes")
	if err != nil || strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
		return err
	}
	return errDeclined
}

// ask reads a line from the terminal. Without one, it names the flag that gives the answer.
func ask(ctx context.Context, question, prompt, flag string) (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", fmt.Errorf("%s There is no terminal to ask on: add %s to go ahead", question, flag)
	}

	fmt.Fprintf(os.Stderr, "%s %s ", terminal.Line(question), prompt)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return "", errDeclined
	}
}
