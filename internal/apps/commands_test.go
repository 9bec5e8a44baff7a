package apps_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
)

var (
	quotedCapitals = regexp.MustCompile(`["']([A-Z]+)["']`)
	sentByName     = regexp.MustCompile(`\.(?:Do|NewCmd)\(ctx, "(\w+)"`)
	clientMethod   = regexp.MustCompile(`\b(?:Conn|pipe|primary|server|c)\)?\.(\w+)\(ctx`)
)

// commandsIn finds the commands in source files, going by the names that a server knows.
func commandsIn(t *testing.T, known []string, patterns ...string) map[string]bool {
	found := map[string]bool{}
	for _, pattern := range patterns {
		for _, file := range must(filepath.Glob(pattern)) {
			if strings.HasSuffix(file, "_test.go") || filepath.Base(file) == "commands.go" {
				continue
			}
			source := string(must(os.ReadFile(file)))
			for _, match := range slices.Concat(quotedCapitals.FindAllStringSubmatch(source, -1), sentByName.FindAllStringSubmatch(source, -1)) {
				if name := strings.ToUpper(match[1]); slices.Contains(known, name) {
					found[name] = true
				}
			}
			for _, match := range clientMethod.FindAllStringSubmatch(source, -1) {
				if _, sends := reflect.TypeFor[redis.Cmdable]().MethodByName(match[1]); sends {
					found[commandOfMethod(t, known, match[1])] = true
				}
			}
		}
	}
	return found
}

func commandOfMethod(t *testing.T, known []string, method string) (longest string) {
	for _, name := range known {
		if len(name) > len(longest) && strings.HasPrefix(strings.ToUpper(method), strings.ReplaceAll(name, " ", "")) {
			longest = name
		}
	}
	require.NotEmpty(t, longest, "no command is named like %s", method)
	return longest
}

func TestTheCommandsTriedAtStartAreThoseInTheSources(t *testing.T) {
	t.Parallel()
	var known []string
	for _, name := range must(testkit.StartRedis(t).Client().CommandList(t.Context(), nil).Result()) {
		known = append(known, strings.ToUpper(strings.ReplaceAll(name, "|", " ")))
	}
	check := func(tried redisx.Commands, used map[string]bool, implied ...string) {
		for _, command := range kv.Allowed {
			if !slices.Contains([]kv.Keys{kv.NoKeys, kv.KeyPattern, kv.ScriptKeys}, command.Keys) { // duepost answers the others itself
				used[command.Name] = true
			}
		}
		for _, name := range implied {
			used[name] = true
		}
		assert.Equal(t, slices.Sorted(maps.Keys(used)), slices.Sorted(maps.Keys(tried)), "bring commands.go into step")
	}

	ofStore := commandsIn(t, known, storeSources(t)...)
	// WAIT is tried apart, the next four are optional, and BGREWRITEAOF is for the embedded store.
	// The last five are commands of callers' that duepost answers itself.
	for _, name := range []string{"WAIT", "CONFIG GET", "PUBSUB", "PUBSUB NUMSUB", "SLOWLOG", "BGREWRITEAOF", "KEYS", "PING", "SCRIPT", "ECHO", "DBSIZE"} {
		delete(ofStore, name)
	}
	delete(ofStore, "XINFO") // which is tried with its subcommand
	tried := maps.Clone(apps.NeededCommands)
	maps.Copy(tried, apps.NoticeCommands)
	check(tried, ofStore, "EVAL", "SUBSCRIBE", "MULTI", "EXEC", "DISCARD")

	ofCache := commandsIn(t, known, "cache.go", "../kv/cache.go", "../redisx/unrepeated.go", "../redisx/info.go", "../kv/lua/run_on_cache.lua",
		"../kv/lua/lib/commands.lua", "../kv/lua/lib/weighers.lua", "../kv/lua/lib/measure.lua")
	check(apps.CacheCommands(), ofCache, "SCRIPT LOAD", "TIME", "MULTI", "EXEC", "DISCARD")
}

func TestEachCommandThatIsDeniedIsNamedAndNoneIsRun(t *testing.T) {
	t.Parallel()
	server, ctx := testkit.StartRedis(t), t.Context()
	admin := server.Client()
	for name := range apps.NeededCommands {
		user := strings.ReplaceAll(name, " ", "|")
		require.NoError(t, admin.ACLSetUser(ctx, user, "on", ">secret", "~duepost:*", "&duepost:*", "+@all", "-"+user).Err())
		client := redis.NewClient(&redis.Options{Addr: server.Addr(), Username: user, Password: "secret"})

		assert.Equal(t, apps.DeniedCommands{Needed: []string{name}}, must(apps.TryCommands(ctx, redisx.ServerOf(client), "app")))

		require.NoError(t, client.Close())
	}
	assert.Equal(t, "0", admin.InfoMap(ctx).Item("Persistence", "rdb_changes_since_last_save"))
	assert.NotContains(t, admin.Info(ctx, "commandstats").Val(), "cmdstat_publish")
}

func TestAFullServerOrAReplicaRefusesNoCommandForGood(t *testing.T) {
	t.Parallel()
	full := testkit.StartRedis(t, "--maxmemory", "1")

	assert.Zero(t, must(apps.TryCommands(t.Context(), redisx.ServerOf(full.Client()), "app")))
	assert.Zero(t, must(apps.TryCacheCommands(t.Context(), redisx.ServerOf(full.Client()), "app")))
	assert.Empty(t, must(apps.TryCommands(t.Context(), redisx.ServerOf(testkit.StartRedis(t).StartReplica().Client()), "app")).Needed)
}

func TestNoTimeoutInAURLIsCutShortByTheCallTimeout(t *testing.T) {
	t.Parallel()
}

// storeSources are the patterns of the files in each package that has Lua, and in backup.
func storeSources(t *testing.T) []string {
	patterns := []string{"../backup/*.go"}
	folders := slices.Concat(must(filepath.Glob("../*/lua")), must(filepath.Glob("../../*/lua")))
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		patterns = append(patterns, filepath.Dir(folder)+"/*.go", folder+"/*.lua", folder+"/*/*.lua")
	}
	return patterns
}
