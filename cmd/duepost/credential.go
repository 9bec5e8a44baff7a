package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

func newCredentialCommand() *cobra.Command {
	return newParentCommand("credential", "Set, list or delete what deliveries present to an origin",
		newCredentialSetCommand(), newCredentialListCommand(), newCredentialDeleteCommand())
}

// credentialFlag is a flag that stands for one text of a credential.
type credentialFlag struct {
	name, usage string
	field       func(*client.CredentialSpec) *string
}

var credentialFlags = []credentialFlag{
	{"origin", "the `scheme://host:port` whose deliveries it applies to", func(s *client.CredentialSpec) *string { return &s.Origin }},
	{"ca", "the `PEM` of the private CA that issued the receiver's certificate", func(s *client.CredentialSpec) *string { return &s.CA }},
	{"certificate", "the `PEM` of a client certificate", func(s *client.CredentialSpec) *string { return &s.ClientCertificate.Certificate }},
	{"key", "the `PEM` of its private key", func(s *client.CredentialSpec) *string { return &s.ClientCertificate.Key }},
	{"token-url", "the `URL` that gives OAuth2 tokens", func(s *client.CredentialSpec) *string { return &s.OAuth2.TokenURL }},
	{"client-id", "the OAuth2 client's `id`", func(s *client.CredentialSpec) *string { return &s.OAuth2.ClientID }},
	{"client-secret", "the OAuth2 client's `secret`", func(s *client.CredentialSpec) *string { return &s.OAuth2.ClientSecret }},
}

func newCredentialSetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "set NAME",
		Short:   "Create a credential, or change what the flags name",
		Long:    "Create a credential, or change what the flags name. Any value, and that of a header, may come from elsewhere" + secretForms + ".",
		Example: "  duepost credential set billing --origin https://billing.example:8443 \\\n    --ca @ca.pem --certificate @client.pem --key @client.key -H 'X-Api-Key: env:BILLING_KEY'",
		Args:    cobra.ExactArgs(1),
	}
	flags := command.Flags()
	values := make([]string, len(credentialFlags))
	for i, flag := range credentialFlags {
		flags.StringVar(&values[i], flag.name, "", flag.usage)
	}
	scopes := flags.StringSlice("scopes", nil, "the OAuth2 `scopes` to ask for")
	headers := flags.StringArrayP("header", "H", nil, "a fixed `'Name: value'`; @FILE reads one from each line")
	removed := flags.StringSlice("remove", nil, "`parts` to take out first: ca, certificate, oauth2 or headers")
	completeWith(command, "remove", "ca", "certificate", "oauth2", "headers")

	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		credential, err := r.api.Credential(ctx, args[0])
		if err != nil && client.Status(err) != http.StatusNotFound {
			return err
		} else if err != nil && !flags.Changed("origin") {
			return fmt.Errorf("%w; to create it, give --origin", err)
		}
		spec := credential.Spec()
		if err := removeParts(&spec, *removed); err != nil {
			return err
		}
		for i, flag := range credentialFlags {
			if flags.Changed(flag.name) {
				if *flag.field(&spec), err = readSecret(flag.name, values[i]); err != nil {
					return err
				}
			}
		}
		if flags.Changed("scopes") {
			spec.OAuth2.Scopes = *scopes
		}
		if err := addFixedHeaders(&spec, *headers); err != nil {
			return err
		}
		if credential, err = r.api.PutCredential(ctx, args[0], spec); err != nil {
			return err
		}
		return r.print(credential.Raw, "Saved %s for %s: %s.", credential.Name, credential.Origin, describeParts(credential))
	})
}

func removeParts(spec *client.CredentialSpec, parts []string) error {
	for _, part := range parts {
		switch strings.ToLower(strings.TrimSpace(part)) {
		case "ca":
			spec.CA = ""
		case "certificate":
			spec.ClientCertificate = client.KeyPair{}
		case "oauth2":
			spec.OAuth2 = client.OAuth2{}
		case "headers":
			clear(spec.Headers)
		default:
			return fmt.Errorf("--remove: %.40q is not ca, certificate, oauth2 or headers", part)
		}
	}
	return nil
}

func addFixedHeaders(spec *client.CredentialSpec, arguments []string) error {
	header, err := readHeaders(arguments)
	if err != nil {
		return fmt.Errorf("--header: %w", err)
	}
	for name, values := range header {
		if len(values) > 1 {
			return fmt.Errorf("--header: %.60s is given twice", name)
		}
		if spec.Headers[name], err = readSecret("header "+name, values[0]); err != nil {
			return err
		}
	}
	return nil
}

func describeParts(c client.Credential) string {
	var parts []string
	if c.CA.Certificate != "" {
		parts = append(parts, "CA until "+localTime(c.CA.ExpiresAt))
	}
	if c.ClientCertificate.Certificate != "" {
		parts = append(parts, "certificate until "+localTime(c.ClientCertificate.ExpiresAt))
	}
	if c.OAuth2.ClientID != "" {
		parts = append(parts, "OAuth2 client "+c.OAuth2.ClientID)
	}
	for _, name := range c.HeaderNames {
		parts = append(parts, "header "+name)
	}
	return strings.Join(parts, ", ")
}

func newCredentialListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the credentials, without their secrets", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		credentials, err := r.api.Credentials(ctx)
		if err != nil {
			return err
		}
		if len(credentials) == 0 {
			r.remark("No credentials.")
		}
		return printTable(r.output, credentials, []string{"NAME", "ORIGIN", "HOLDS"}, func(c client.Credential) (any, []string) {
			return c.Raw, []string{c.Name, c.Origin, describeParts(c)}
		})
	})
}

func newCredentialDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: "Delete a credential", Args: cobra.ExactArgs(1)}
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if _, err := r.api.Credential(ctx, args[0]); client.IsRefusal(err) { // one that is damaged can still be deleted
			return err
		}
		if err := r.api.DeleteCredential(ctx, args[0]); err != nil {
			return err
		}
		return r.print(map[string]string{"deleted": args[0]}, "Deleted %s.", args[0])
	})
}
