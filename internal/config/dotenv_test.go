package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValuesInTheFile(t *testing.T) {
	t.Parallel()
	unset := mustLoad(t, nil, "").DataDir
	for file, want := range map[string]string{
		"DATA_DIR= # optional":               unset,
		"DATA_DIR=\t# it's $optional\r\n":    unset,
		"DATA_DIR=\nOTHER=x":                 unset,
		`DATA_DIR="" # optional`:             unset,
		"DATA_DIR=#1":                        "#1",
		"DATA_DIR=a#b # one # two":           "a#b",
		" export DATA_DIR = my data ":        "my data",
		"DATA_DIR: data\rOTHER=x\r":          "data",
		"\u00a0DATA_DIR\u00a0=\u00a0données": "données",
		`DATA_DIR=a?b=1&c=(2);d'e"f\g`:       `a?b=1&c=(2);d'e"f\g`,
		"DATA_DIR='a$ABC `b` # c\\' # d":     "a$ABC `b` # c\\",
		`DATA_DIR="a\$B \"c\" # d"`:          `a$B "c" # d`,
		`DATA_DIR=a\$B$`:                     "a$B$",
		"KEY='one\ntwo'\nDATA_DIR=~/x":       "~/x",
		"ROOT=/srv\nDATA_DIR=${ROOT}/x":      "/srv/x",
		`DATA_DIR="$HOME/x"`:                 "/home/me/x",
		"DATA_DIR=${STATE:-/var/lib}/x":      "/var/lib/x",
	} {
		settings, err := load(t, environ{"HOME": "/home/me"}, file)
		if assert.NoError(t, err, file) {
			assert.Equal(t, want, settings.DataDir, file)
		}
	}
}

func TestASecretIsNeverShortened(t *testing.T) {
	t.Parallel()
	for value, cause := range map[string]string{
		"hush$ABC":         "$ABC is not set",
		`"hush${ABC}hush"`: "$ABC is not set",
		"a$hush123":        "the name after its $ is not set",
		"hush$$hush":       "put a value",
		"hush\xe9":         "the value is not UTF-8",
		"hush$1":           "put a value",
		"hush$@":           "put a value",
		"hush$((1))":       "put a value",
		"hush$(hush)":      "put a value",
		"hush`hush":        "put a value",
		"hush${hush":       "put a value",
	} {
		_, err := load(t, nil, "KEY='one\ntwo'\n\nHTTP_TOKENS="+value)
		require.ErrorContains(t, err, ".env, line 4: HTTP_TOKENS: "+cause, value)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestSubstitutionHasALimit(t *testing.T) {
	t.Parallel()
	_, err := load(t, nil, "A=x\n"+strings.Repeat("A=$A$A\n", 64))
	assert.ErrorContains(t, err, "more than 4.0 MiB")
}
