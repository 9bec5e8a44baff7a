package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/config"
)

const healthTimeout = 4 * time.Second

func newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Fail unless the server at LISTEN_ADDR is healthy",
		Long:  "Fail unless the server at LISTEN_ADDR answers /healthz with 200. The image's health check runs this.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load()
			if err != nil {
				return err
			}
			url := config.LocalURL(settings.ListenAddr) + "/healthz"
			direct := &http.Client{Timeout: healthTimeout, Transport: &http.Transport{}} // the server is on this machine, whatever its address
			response, err := direct.Get(url)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answered %d", url, response.StatusCode)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "healthy")
			return err
		},
	}
}
