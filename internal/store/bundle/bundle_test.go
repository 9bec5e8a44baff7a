package bundle_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/store/bundle"
)

var sources = fstest.MapFS{
	"lua/main.lua":       {Data: []byte("#!lua\nreturn require(\"a\") + require(\"b\")")},
	"lua/plain.lua":      {Data: []byte("return 1")},
	"lua/circle.lua":     {Data: []byte("#!lua\nreturn require(\"self\")")},
	"lua/incomplete.lua": {Data: []byte("#!lua\nreturn require(\"absent\")")},
	"lua/lib/a.lua":      {Data: []byte(`return require("b")`)},
	"lua/lib/b.lua":      {Data: []byte(`return 1`)},
	"lua/lib/self.lua":   {Data: []byte(`return require("self")`)},
}

func TestEachModuleComesOnceBeforeItsUsers(t *testing.T) {
	script, err := bundle.Script(sources, "lua/main.lua")

	require.NoError(t, err)
	assert.Equal(t, `#!lua
local module_b = (function()
return 1
end)()
local module_a = (function()
return module_b
end)()
return module_a + module_b`, script)
}

func TestFaultsAreNamed(t *testing.T) {
	for file, want := range map[string]string{"plain": "#!lua", "circle": "requires itself", "incomplete": "absent.lua"} {
		_, err := bundle.Script(sources, "lua/"+file+".lua")
		assert.ErrorContains(t, err, want)
	}
}
