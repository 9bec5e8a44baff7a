package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/config"
)

func TestInitWritesSecretsForTheAppAndPrintsNone(t *testing.T) {
	for app, args := range map[string][]string{"default": {}, "shop": {"--app", "shop"}} {
		t.Run(app, func(t *testing.T) {
			t.Chdir(t.TempDir())
			var out strings.Builder
			command := newInitCommand()
			command.SetArgs(args)
			command.SetOut(&out)

			require.NoError(t, command.Execute())

			settings, err := config.LoadFrom(nil, config.File)
			require.NoError(t, err)
			require.Equal(t, []string{app}, settings.Tokens.Apps())
			assert.Contains(t, out.String(), "duepost serve")
			assert.NotContains(t, out.String(), settings.Tokens.Tokens()[0].Secret())
			assert.NotContains(t, out.String(), settings.SigningKeys[app].Current)
		})
	}
}
