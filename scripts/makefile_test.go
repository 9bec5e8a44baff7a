package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// standInLogger prints its command on standard error, which no $(...) captures.
const standInLogger = `#!/bin/sh
echo "${0##*/} $*" >&2
`

// runMake runs a copy of the Makefile in a checkout where every program that
// would build, install or serve only prints its command.
func runMake(t *testing.T, target string) string {
	t.Helper()
	checkout := t.TempDir()
	for _, file := range []string{"Makefile", "package.json", "package-lock.json"} {
		require.NoError(t, os.WriteFile(filepath.Join(checkout, file), []byte(readFromRoot(t, file)), 0o600))
	}
	for _, program := range []string{"scripts/need.sh", "bin/duepost", "path/go", "path/npm"} {
		writeProgram(t, checkout, program, standInLogger)
	}

	command := exec.CommandContext(t.Context(), "make", "--silent", target)
	command.Dir = checkout
	command.Env = []string{"PATH=" + filepath.Join(checkout, "path") + ":" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func readFromRoot(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", file))
	require.NoError(t, err)
	return string(text)
}

func TestMakeRunBuildsAndAsksForAServerBeforeItStartsDuepost(t *testing.T) {
	assert.Regexp(t, `^go build .*-o bin/duepost \./cmd/duepost\nneed\.sh server\nduepost dev\n$`, runMake(t, "run"))
}

func TestMakeTestAsksForItsProgramsBeforeAnyTest(t *testing.T) {
	before, _, runsTests := strings.Cut(runMake(t, "test"), "\ngo test ")
	require.True(t, runsTests, before)

	var asked []string
	for _, call := range regexp.MustCompile(`(?m)^need\.sh (.*)$`).FindAllStringSubmatch(before, -1) {
		asked = append(asked, strings.Fields(call[1])...)
	}
	assert.Subset(t, asked, []string{"server", "postgres", "node", "chromium"})
}

func TestMakeHelpListsEveryCommand(t *testing.T) {
	var commands, listed []string
	for _, rule := range regexp.MustCompile(`(?m)^([\w-]+):`).FindAllStringSubmatch(readFromRoot(t, "Makefile"), -1) {
		if !strings.HasPrefix(rule[1], "need-") { // those are steps of the others
			commands = append(commands, rule[1])
		}
	}
	for _, line := range regexp.MustCompile(`(?m)^  make (\S+) +\S`).FindAllStringSubmatch(runMake(t, "help"), -1) {
		listed = append(listed, line[1])
	}

	assert.Subset(t, listed, []string{"run", "test"})
	assert.ElementsMatch(t, commands, listed)
}
