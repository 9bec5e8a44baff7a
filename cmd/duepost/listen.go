package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/listen"
	"github.com/duepost/duepost/signing"
)

type listenFlags struct {
	addr, publicURL string
	status          int
	asJSON          bool
}

func newListenCommand() *cobra.Command {
	var flags listenFlags
	command := &cobra.Command{
		Use:   "listen",
		Short: "Print each request received, and whether its signature verifies",
		Long: "Print each request received, and whether its signature verifies or why not.\n" +
			"The keys are QSTASH_CURRENT_SIGNING_KEY and QSTASH_NEXT_SIGNING_KEY, or else\n" +
			"those of the server in QSTASH_URL and QSTASH_TOKEN.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.tidy(); err != nil {
				return err
			}
			return runListen(cmd.Context(), flags, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	command.Flags().StringVar(&flags.addr, "addr", "127.0.0.1:3000", "host and port to listen on")
	command.Flags().StringVar(&flags.publicURL, "public-url", "", "the `URL` that publishers use, when behind a tunnel or a proxy")
	command.Flags().IntVar(&flags.status, "status", http.StatusOK, "the status to answer every request with")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "print a line of JSON for each request")
	return command
}

func (f *listenFlags) tidy() error {
	f.addr, f.publicURL = strings.TrimSpace(f.addr), strings.TrimRight(strings.TrimSpace(f.publicURL), "/")
	if f.status < 200 || f.status > 599 {
		return errors.New("--status must be from 200 to 599")
	}
	if _, err := destination.Parse(f.publicURL); f.publicURL != "" && (err != nil || strings.ContainsAny(f.publicURL, "?#")) {
		return errors.New("--public-url must be an http or https URL with no query, such as https://example.com")
	}
	return nil
}

func runListen(ctx context.Context, flags listenFlags, out, notices io.Writer) error {
	keys, err := keysToVerifyWith(ctx)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", flags.addr)
	if err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	fmt.Fprintf(notices, "Listening on http://%s\n", listener.Addr())

	write := listen.Request.WriteText
	if flags.asJSON {
		write = listen.Request.WriteJSON
	}
	var printing sync.Mutex
	receiver := listen.Receiver{Keys: keys, PublicURL: flags.publicURL, Status: flags.status, Report: func(r listen.Request) error {
		printing.Lock()
		defer printing.Unlock()
		return write(r, out)
	}}
	return receiver.Serve(ctx, listener)
}

func keysToVerifyWith(ctx context.Context) (signing.Keys, error) {
	const variables = "QSTASH_CURRENT_SIGNING_KEY and QSTASH_NEXT_SIGNING_KEY"
	switch keys, err := config.ReceiverKeys(); {
	case err != nil || max(len(keys.Current), len(keys.Next)) >= signing.MinKeyBytes:
		return keys, err
	case keys != signing.Keys{}:
		return keys, fmt.Errorf("%s: %w", variables, signing.ErrShortKey)
	}

	var keys client.Keys
	api, err := client.FromEnvironment()
	if err == nil {
		keys, err = api.Keys(ctx)
	}
	if err != nil {
		return signing.Keys{}, fmt.Errorf("%s are not set, and the keys could not be fetched: %w", variables, err)
	}
	return signing.Keys(keys), nil
}
