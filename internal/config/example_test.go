package config_test

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/config"
)

const composeHeading = "# ---- Only compose.yaml reads the rest. ----"

// composeVariable captures the name in ${NAME}, and the default in ${NAME:-default}.
var composeVariable = regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?`)

func readFromRoot(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	require.NoError(t, err)
	return string(text)
}

// exampleAssignments returns the two parts of .env.example, as NAME=value.
func exampleAssignments(t *testing.T) (ofDuepost, ofCompose []string) {
	t.Helper()
	part := &ofDuepost
	for _, entry := range strings.Split(strings.TrimSpace(readFromRoot(t, ".env.example")), "\n\n")[1:] { // after the heading
		if entry == composeHeading {
			part = &ofCompose
			continue
		}
		comment, assignment, _ := strings.Cut(entry, "\n")
		assert.Regexp(t, `^# \S`, comment)
		*part = append(*part, assignment)
	}
	return ofDuepost, ofCompose
}

func TestTheExampleAndTheManualListEverySetting(t *testing.T) {
	t.Parallel()
	manual := readFromRoot(t, "docs/configuration.md")
	var want []string
	for field := range reflect.TypeFor[config.Settings]().Fields() {
		if field.Name == "CopyDelay" || field.Name == "AlertSpeed" {
			continue // only tests set it
		}
		want = append(want, field.Tag.Get("env")+"="+field.Tag.Get("envDefault"))
		assert.Contains(t, manual, "| `"+field.Tag.Get("env")+"` |")
	}

	listed, _ := exampleAssignments(t)
	assert.Equal(t, want, listed)
	assert.Equal(t, mustLoad(t, nil, ""), mustLoad(t, nil, readFromRoot(t, ".env.example")))
}

func TestTheExampleAndTheManualListEveryVariableOfCompose(t *testing.T) {
	t.Parallel()
	manual := readFromRoot(t, "docs/deploy.md")
	settings, listed := exampleAssignments(t)
	var want []string
	for _, use := range composeVariable.FindAllStringSubmatch(readFromRoot(t, "compose.yaml"), -1) {
		name, assignment := use[1], use[1]+"="+use[2]
		assert.Contains(t, manual, "`"+name+"`")
		// A setting must have the same default in both places, or none in duepost.
		if !slices.Contains(settings, assignment) && !slices.Contains(settings, name+"=") {
			want = append(want, assignment)
		}
	}

	slices.Sort(want)
	assert.ElementsMatch(t, slices.Compact(want), listed)
}
