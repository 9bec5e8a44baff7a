package kv_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// recorded keeps what would be sent to Redis.
type recorded struct {
	kv.Space
	sent []kv.Operation
}

func (r *recorded) Run(_ context.Context, operations []kv.Operation) ([]any, error) {
	r.sent = operations
	return make([]any, len(operations)), nil
}

func TestTheArgumentsThatArePrefixedAreThoseThatRedisTakesForKeys(t *testing.T) {
	t.Parallel()
	client, space := testkit.StartRedis(t).Client(), &recorded{Space: kv.Durable(fixture.New(t).App)}
	for _, command := range kv.Allowed {
		if slices.Contains([]kv.Keys{kv.NoKeys, kv.KeyPattern, kv.ScriptKeys}, command.Keys) {
			continue
		}
		require.NotEmpty(t, forms[command.Name], command.Name)
		for _, form := range forms[command.Name] {
			require.NoError(t, run(t, space, strings.Fields(command.Name+" "+strings.ReplaceAll(form, "NUMBER", "1"))).Err, form)
			sent := space.sent[0]

			keys, err := client.CommandGetKeysAndFlags(t.Context(), asArguments(sent.Args)...).Result()
			require.NoError(t, err, "%q", sent.Args)
			for _, key := range keys {
				if !slices.Contains(key.Flags, "RO") && command.Name != "PFCOUNT" {
					assert.Contains(t, sent.Writes, key.Key, "%q must index what it writes", sent.Args)
				}
			}
			prefixed := slices.DeleteFunc(slices.Clone(sent.Args), func(arg string) bool { return !strings.HasPrefix(arg, space.Prefix()) })
			assert.ElementsMatch(t, must(client.CommandGetKeys(t.Context(), asArguments(sent.Args)...).Result()), prefixed, "%q", sent.Args)
		}
	}
}

func TestARefusalNamesTheCommandAndWhatToUse(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for command, advice := range map[string]string{
		"SORT k": "ZRANGE", "SORT_RO k": "ZRANGE", "DUMP k": "export", "RESTORE k 0 v": "import", "MIGRATE": "export", "MOVE k 1": "one database",
		"COPY a b DB 1": "one database", "RANDOMKEY": "SCAN", "XADD k * f v": "topics", "PUBLISH c m": "topics", "BLPOP k 0": "pull queues",
		"FCALL f 0": "locks", "CONFIG GET save": "allow-list", "ZUNION 3 a b": "number of keys", "LMPOP 0 a LEFT": "number of keys",
		"GEORADIUS k 1 1 1 km STORE\x00 elsewhere": "syntax error",
	} {
		err := runCommands(f, strings.Fields(command))[0].Err
		assert.ErrorContains(t, err, strings.Fields(command)[0])
		assert.ErrorContains(t, err, advice)
	}
	assert.ErrorContains(t, runCommands(f, []string{"EVAL", "return 1", "0"})[0].Err, "locks")
}
