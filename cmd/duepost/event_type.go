package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

func newEventTypeCommand() *cobra.Command {
	return newParentCommand("event-type", "Add or list the event types that endpoints can choose from", newEventTypeAddCommand(), newEventTypeListCommand())
}

func newEventTypeAddCommand() *cobra.Command {
	var wanted client.NewEventType
	command := &cobra.Command{Use: "add NAME", Short: "Add an event type", Args: cobra.ExactArgs(1)}
	command.Flags().StringVar(&wanted.Description, "description", "", "what it means, as the portal will show it")
	schemaFlag := command.Flags().String("schema", "", "its payload's JSON `schema`; @FILE reads a file, and @- standard input")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if command.Flags().Changed("schema") {
			schema, err := readArgument(*schemaFlag)
			if err != nil {
				return fmt.Errorf("--schema: %w", err)
			} else if !json.Valid(schema) {
				return errors.New("--schema is not JSON")
			}
			wanted.Schemas = map[string]json.RawMessage{"1": schema}
		}
		wanted.Name = args[0]
		created, err := r.api.CreateEventType(ctx, wanted)
		if err != nil {
			return err
		}
		return r.print(created.Raw, "Added %s.", created.Name)
	})
}

func newEventTypeListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the event types that are not archived", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		types, err := collect(r.api.EventTypes(ctx))
		if err != nil {
			return err
		}
		if len(types) == 0 {
			r.remark("No event types.")
		}
		return printTable(r.output, types, []string{"NAME", "DESCRIPTION"}, func(t client.EventType) (any, []string) {
			return t.Raw, []string{t.Name, t.Description}
		})
	})
}
