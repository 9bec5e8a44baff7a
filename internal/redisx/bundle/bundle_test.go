package bundle_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx/bundle"
	"github.com/duepost/duepost/internal/testkit"
)

func library(files map[string]string) bundle.Library {
	all := fstest.MapFS{}
	for name, text := range files {
		all["lua/"+name+".lua"] = &fstest.MapFile{Data: []byte(text)}
	}
	return bundle.Library{Files: all, Constants: map[string]int{"ONE": 1}}
}

func TestEachModuleComesOnceBeforeItsUsers(t *testing.T) {
	scripts, err := bundle.Scripts([]bundle.Library{
		library(map[string]string{"main": "#!lua\n" + `return require("a"), require("plugins.p"), require("plugins.none")`, "plugins/p": "return 2"}),
		library(map[string]string{"lib/a": `return require("b")`, "lib/b": "return constants.ONE", "plugins/p": `return require("b")`}),
	})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{"main": `#!lua
local module_b = (function()
return 1
end)()
local module_a = (function()
return module_b
end)()
local plugin_p_0 = (function()
return 2
end)()
local plugin_p_1 = (function()
return module_b
end)()
return module_a, { plugin_p_0, plugin_p_1 }, {  }`}, scripts)
}

func TestAModuleThatOnlyFunctionsRequireRunsOnceWhenReached(t *testing.T) {
	client := testkit.StartRedis(t).Client()
	counted := func(name string) string { return `return redis.call("INCR", "` + name + `")` }
	scripts, err := bundle.Scripts([]bundle.Library{library(map[string]string{
		"lib/first": counted("first"), "lib/late": counted("late") + ` + require("first")`, "lib/never": counted("never"),
		"main": `#!lua
local function use(all)
  return require("late") + require("late") + require("first") + (all and require("never") or 0)
end
local first = require("first")
return { redis.call("EXISTS", "late"), use(false), first }`,
	})})
	require.NoError(t, err)

	assert.Equal(t, []any{int64(0), int64(5), int64(1)}, client.Eval(t.Context(), scripts["main"], nil).Val())
	assert.Equal(t, []any{"1", "1", nil}, client.MGet(t.Context(), "first", "late", "never").Val())
}

func TestFaultsAreNamed(t *testing.T) {
	shared := library(map[string]string{"lib/self": `return require("self")`, "lib/twice": ""})
	for main, want := range map[string]string{
		"return 1":                   "#!lua",
		"#!lua\nrequire(\"self\")":   "requires itself",
		"#!lua\nrequire(\"absent\")": "0 libraries have lua/lib/absent.lua",
		"#!lua\nrequire(\"twice\")":  "2 libraries have lua/lib/twice.lua",
		"#!lua\nconstants.TWO":       "constants.TWO",
	} {
		_, err := bundle.Scripts([]bundle.Library{shared, library(map[string]string{"main": main, "lib/twice": ""})})
		assert.ErrorContains(t, err, want)
	}
}
