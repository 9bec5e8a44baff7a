package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
)

func newVectorCommand() *cobra.Command {
	return newParentCommand("vector", "Create, list or delete vector indexes", newVectorListCommand(), newVectorCreateCommand(), newVectorDeleteCommand())
}

func newVectorListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the indexes, with how much each holds", Args: cobra.NoArgs}
	return callsAPI(command, func(ctx context.Context, r remote, _ []string) error {
		indexes, err := r.api.VectorIndexes(ctx)
		if err != nil {
			return err
		}
		if len(indexes) == 0 {
			r.remark("No vector indexes.")
		}
		return printTable(r.output, indexes, []string{"NAME", "DIMENSION", "SIMILARITY", "VECTORS", "SIZE"}, func(v client.VectorIndex) (any, []string) {
			return v.Raw, []string{v.Name, strconv.Itoa(v.Dimension), v.Similarity, strconv.FormatInt(v.VectorCount, 10), config.ByteSize(v.Bytes).String()}
		})
	})
}

func newVectorCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create NAME", Short: "Create an index", Args: cobra.ExactArgs(1),
		Example: "  duepost vector create articles --dimension 384 --similarity euclidean",
	}
	dimension := command.Flags().Int("dimension", 0, "how many `numbers` each vector has")
	similarity := command.Flags().String("similarity", "cosine", "the `function` that scores a hit: cosine, euclidean or dot_product")
	completeWith(command, "similarity", "cosine", "euclidean", "dot_product")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		if !command.Flags().Changed("dimension") {
			return errors.New("give --dimension, the length of your model's vectors")
		}
		index, err := r.api.CreateVectorIndex(ctx, args[0], *dimension, *similarity)
		if err != nil {
			return err
		}
		return r.print(index.Raw, "%s is ready at %s/vector/%s.", index.Name, r.api.URL(), index.Name)
	})
}

func newVectorDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: "Delete an index with all its vectors", Args: cobra.ExactArgs(1)}
	confirmation := command.Flags().String("confirm", "", "the index's `name` again, instead of being asked for it")
	return callsAPI(command, func(ctx context.Context, r remote, args []string) error {
		index, err := r.api.VectorIndex(ctx, args[0])
		if err != nil {
			return err
		}
		answer := strings.TrimSpace(*confirmation)
		if !command.Flags().Changed("confirm") {
			question := fmt.Sprintf("Delete the index %s at %s, with all its vectors?", index.Name, r.api.URL())
			if answer, err = ask(ctx, question, "Type its name:", "--confirm "+index.Name); err != nil {
				return err
			}
		}
		if answer != index.Name {
			return fmt.Errorf("%.70q is not the index's name, so %w", answer, errDeclined)
		}
		if err := r.api.DeleteVectorIndex(ctx, index.Name); err != nil {
			return err
		}
		return r.print(map[string]string{"deleted": index.Name}, "Deleted %s.", index.Name)
	})
}
