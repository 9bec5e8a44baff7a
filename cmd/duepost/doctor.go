package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/doctor"
)

const maxDoctorTimeout = 10 * time.Minute

func newDoctorCommand() *cobra.Command {
	var options doctor.Options
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the store, the clocks and a round trip, and say what to fix",
		Long: "Check the settings, the store, the clocks and a round trip, and say what to fix.\n" +
			"Run it where duepost runs for every check, or anywhere with QSTASH_URL and\n" +
			"QSTASH_TOKEN for those of the server. It exits with 1 if anything is broken.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.To = strings.TrimSpace(options.To)
			if _, err := destination.Parse(options.To); err != nil && cmd.Flags().Changed("to") {
				return fmt.Errorf("--to: %w", err)
			}
			if options.Timeout <= 0 || options.Timeout > maxDoctorTimeout {
				return fmt.Errorf("--timeout must be above zero, and at most %s", maxDoctorTimeout)
			}

			report := doctor.Examine(cmd.Context(), options)
			if cmd.Context().Err() != nil {
				return errors.New("interrupted")
			}
			write := report.WriteText
			if asJSON {
				write = report.WriteJSON
			}
			if err := write(cmd.OutOrStdout()); err != nil || report.Count(doctor.Broken) == 0 {
				return err
			}
			return errors.New("something is broken")
		},
	}
	command.Flags().StringVar(&options.To, "to", "", "make the round trip by delivering one message to this `URL`")
	command.Flags().DurationVar(&options.Timeout, "timeout", 20*time.Second, "how long to wait for the server, and then for the round trip")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
