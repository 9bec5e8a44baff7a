package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/providers"
)

// sourceFlags are changes to a source.
type sourceFlags struct {
	changed func(flag string) bool

	provider, verifyToken, routes string
	secrets, options              []string
	hmac                          providers.HMAC
	route                         client.Route
	rateLimit                     int
}

func newSourceSetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "set NAME",
		Short:   "Create a source or change what the flags name, and print its URL",
		Example: "  duepost source set payments --provider stripe --secret env:STRIPE_WEBHOOK_SECRET \\\n    --to https://shop.example/billing --events 'invoice.*'",
		Args:    cobra.ExactArgs(1),
	}
	flags := command.Flags()
	f := sourceFlags{changed: flags.Changed}
	flags.StringVar(&f.provider, "provider", "", "the sender's `name`: "+strings.Join(providers.Names(), ", "))
	flags.StringArrayVar(&f.secrets, "secret", nil, "the `secrets`, in place of any that it has"+secretForms)
	flags.StringVar(&f.verifyToken, "verify-token", "", "the `token` of Meta's handshake"+secretForms)
	flags.StringVar(&f.hmac.Header, "hmac-header", "", "the `header` that has the signature, for the provider hmac")
	flags.StringVar(&f.hmac.Algorithm, "hmac-algorithm", "", "its `hash`: sha1, sha256 or sha512 (default sha256)")
	flags.StringVar(&f.hmac.Encoding, "hmac-encoding", "", "its `encoding`: hex or base64 (default hex)")
	flags.StringVar(&f.hmac.Prefix, "hmac-prefix", "", "any `text` before it")
	flags.IntVar(&f.rateLimit, "rate-limit", 0, "the `events` that it takes a second; 0 is the server's API_RATE_LIMIT")
	flags.StringVar(&f.route.Destination, "to", "", "a URL or a group as the `destination` of one route, in place of any that it has")
	flags.StringSliceVar(&f.route.Events, "events", nil, "the only event `types` that go there, in which * is any text (default: all)")
	flags.StringVar(&f.route.When, "when", "", "an `expression` that those events must meet")
	flags.StringArrayVar(&f.options, "option", nil, "a publish option for them, as `'Upstash-Name: value'`")
	flags.StringVar(&f.routes, "routes", "", "all its routes, as the API's `JSON` list; @FILE reads a file, and @- standard input")
	command.MarkFlagsMutuallyExclusive("to", "routes")
	completeWith(command, "provider", providers.Names()...)

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		source, err := r.api.Source(ctx, args[0])
		if client.Status(err) == http.StatusNotFound && f.provider != "" {
			err = nil
		} else if client.Status(err) == http.StatusNotFound {
			return fmt.Errorf("%w; to create it, give --provider", err)
		}
		if err == nil {
			err = cmp.Or(f.setProvider(&source.SourceSpec), f.setRoutes(&source.SourceSpec))
		}
		if err != nil {
			return err
		}
		if source, err = r.api.PutSource(ctx, args[0], source.SourceSpec); err != nil {
			return err
		}
		if len(source.Routes) == 0 {
			r.remark("It has no routes, so it acknowledges events and drops them. Add one with --to.")
		}
		return r.print(source.Raw, "%s", source.URL)
	})
}

func (f *sourceFlags) setProvider(spec *client.SourceSpec) (err error) {
	if f.changed("provider") {
		spec.Provider = f.provider
	}
	if f.changed("rate-limit") {
		spec.RateLimit = f.rateLimit
	}
	for _, argument := range f.secrets {
		lines, err := readSecret("secret", argument)
		if err != nil {
			return err
		}
		spec.Secrets = append(spec.Secrets, strings.FieldsFunc(lines, func(r rune) bool { return r == '\r' || r == '\n' })...)
	}
	if f.changed("verify-token") {
		spec.VerifyToken, err = readSecret("verify-token", f.verifyToken)
	}
	if provider, _ := providers.Named(spec.Provider); !provider.TakesHMAC && f.hmac == (providers.HMAC{}) {
		spec.HMAC = nil
		return err
	}
	old := cmp.Or(spec.HMAC, &providers.HMAC{Algorithm: "sha256", Encoding: "hex"})
	spec.HMAC = &providers.HMAC{
		Header: cmp.Or(f.hmac.Header, old.Header), Algorithm: cmp.Or(f.hmac.Algorithm, old.Algorithm),
		Encoding: cmp.Or(f.hmac.Encoding, old.Encoding), Prefix: old.Prefix,
	}
	if f.changed("hmac-prefix") {
		spec.HMAC.Prefix = f.hmac.Prefix
	}
	return err
}

func (f *sourceFlags) setRoutes(spec *client.SourceSpec) error {
	switch {
	case f.changed("to"):
		options, err := readHeaders(f.options)
		if err != nil {
			return fmt.Errorf("--option: %w", err)
		}
		f.route.Headers = map[string]string{}
		for name, values := range options {
			f.route.Headers[name] = strings.Join(values, ", ")
		}
		spec.Routes = []client.Route{f.route}
	case slices.ContainsFunc([]string{"events", "when", "option"}, f.changed):
		return errors.New("--events, --when and --option describe the route of --to, so give that too")
	case f.changed("routes"):
		text, err := readArgument(f.routes)
		if err == nil {
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.DisallowUnknownFields() // a misspelt "events" would match every event
			spec.Routes = nil
			err = decoder.Decode(&spec.Routes)
		}
		if err != nil {
			return fmt.Errorf("--routes must be a JSON list of routes: %w", err)
		}
	}
	return nil
}
