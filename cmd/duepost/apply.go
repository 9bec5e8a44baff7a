package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/manifest"
)

func newApplyCommand() *cobra.Command {
	var request manifest.Request
	var dump bool
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make schedules, queues, groups, sources, alerts and event types as a YAML file declares",
		Long: "Check all of a YAML file, print what it changes, and change it. The file - is standard input.\n" +
			"${NAME} in a value is a secret from the environment.",
		Example: "  duepost apply --dump > duepost.yaml\n  duepost apply duepost.yaml --dry-run",
		Args: func(_ *cobra.Command, args []string) error {
			if dump && len(args) > 0 {
				return errors.New("--dump takes no file: it writes to standard output")
			} else if !dump && len(args) != 1 {
				return errors.New("give one file to apply, or --dump")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	flags := command.Flags()
	flags.BoolVar(&request.DryRun, "dry-run", false, "check the file and print the changes, but make none")
	flags.BoolVar(&request.Prune, "prune", false, "delete what the file's name owns and the file lacks")
	flags.BoolVar(&request.TakeOver, "take-over", false, "own what the file declares, even if a file with another name does")
	flags.BoolVar(&dump, "dump", false, "print what the app has as such a file, without its secrets")
	for _, other := range []string{"dry-run", "prune", "take-over"} {
		command.MarkFlagsMutuallyExclusive("dump", other)
	}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if dump {
			return dumpFile(ctx, r)
		}
		return applyFile(ctx, r, args[0], request)
	})
}

func dumpFile(ctx context.Context, r remote) error {
	file, err := r.api.Dump(ctx)
	if err != nil {
		return err
	} else if r.asJSON {
		return r.print(file, "")
	}
	return manifest.Write(r.out, file)
}

func readDocument(path string) (*manifest.Document, error) {
	var from io.Reader = os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	document, err := manifest.Read(from, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return document, nil
}

func applyFile(ctx context.Context, r remote, path string, request manifest.Request) error {
	document, err := readDocument(path)
	if err != nil {
		return err
	}
	request.File, request.Secrets = document.File, document.Secrets

	trial := request
	trial.DryRun = true
	plan, err := r.api.Apply(ctx, &trial)
	if err := mistakesOr(err, document, path); err != nil {
		return err
	}
	for _, change := range plan.Changes {
		fields := ""
		if len(change.Fields) > 0 {
			fields = " (" + strings.Join(change.Fields, ", ") + ")"
		}
		if err := r.print(change, "%s %s %s%s", change.Action, change.Kind, change.Name, fields); err != nil {
			return err
		}
	}

	outcome := "to make"
	if !request.DryRun {
		if plan, err = r.api.Apply(ctx, &request); err != nil {
			return mistakesOr(fmt.Errorf("%w\nSome changes may have been made. Apply the file again to make the rest", err), document, path)
		}
		outcome = "made"
	}
	summary := fmt.Sprintf("Changes %s: %d. Unchanged: %d.", outcome, len(plan.Changes), plan.Unchanged)
	if len(plan.Changes) == 0 {
		summary = fmt.Sprintf("No changes. Unchanged: %d.", plan.Unchanged)
	}
	if plan.Prunable > 0 {
		summary += fmt.Sprintf(" Gone from the file, and deleted only with --prune: %d.", plan.Prunable)
	}
	r.remark("%s", summary)
	return nil
}

// mistakesOr lists the document's mistakes with those that err holds. If there are none, it returns err without the secrets.
func mistakesOr(err error, document *manifest.Document, path string) error {
	var found []manifest.Mistake
	heading := "nothing was changed, as the file has mistakes"
	if refusal, ok := errors.AsType[*client.Error](err); ok && len(refusal.Mistakes) > 0 {
		if found = refusal.Mistakes; len(document.Mistakes) == 0 {
			heading = refusal.Text // which counts those that are left out
		}
	}
	lines := []string{heading}
	for _, mistake := range document.With(found) {
		lines = append(lines, mistake.Describe(path))
	}
	if len(lines) > 1 {
		return errors.New(strings.Join(lines, "\n"))
	} else if err != nil {
		return errors.New(document.Conceal(err.Error()))
	}
	return nil
}
