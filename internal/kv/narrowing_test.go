package kv_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// Each key of each form in turn is the only one that lacks the prefix.
func TestAPrefixBindsEveryKeyOfEveryCommand(t *testing.T) {
	t.Parallel()
	space := &recorded{Space: kv.Durable(fixture.New(t).App)}
	session := kv.Session{Space: space, Narrowing: auth.Narrowing{Prefix: "cart:"}}
	errorOf := func(command []string) error { return must(session.Pipeline(t.Context(), [][]string{command}))[0].Err }

	for _, allowed := range kv.Allowed {
		if slices.Contains([]kv.Keys{kv.NoKeys, kv.KeyPattern, kv.ScriptKeys}, allowed.Keys) {
			continue
		}
		for _, form := range forms[allowed.Name] {
			command := strings.Fields(allowed.Name + " " + strings.ReplaceAll(form, "NUMBER", "1"))
			places := must(allowed.KeyPositions(command[1:]))
			require.NotEmpty(t, places, command)
			for _, place := range places {
				command[1+place] = "cart:1"
			}
			require.NoError(t, errorOf(command), command)

			for _, place := range places {
				outside := slices.Clone(command)
				outside[1+place], space.sent = "user:1", nil
				assert.ErrorContains(t, errorOf(outside), "NOPERM", outside)
				assert.Empty(t, space.sent, outside)
			}
		}
	}
}
