package e2e_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	testOrScenario = regexp.MustCompile(`(?m)^func (Test\w+)\(|\bregister\(\d+, "([^"]+)"`)
	claimRow       = regexp.MustCompile(`(?m)^\| (.+) \| (.+) \|$`)
	codeSpan       = regexp.MustCompile("`([^`]+)`")
)

func TestTheReadmesClaimsNameTestsThatExist(t *testing.T) {
	t.Parallel()
	root := os.DirFS("..")
	text, err := fs.ReadFile(root, "CONTRIBUTING.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(text), "| Claim | Held by |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := claimRow.FindAllStringSubmatch(table, -1)
	require.NotEmpty(t, rows, "the table of claims in CONTRIBUTING.md")

	exists := testsAndScenarios(t, root)
	for _, row := range rows {
		claim, names := row[1], codeSpan.FindAllStringSubmatch(row[2], -1)
		assert.NotEmpty(t, names, "nothing holds %q", claim)
		for _, name := range names {
			assert.True(t, exists[name[1]], "%q names %s, which is no test or scenario", claim, name[1])
		}
	}
}

func testsAndScenarios(t *testing.T, root fs.FS) map[string]bool {
	t.Helper()
	names := map[string]bool{}
	for _, pattern := range []string{"*/*_test.go", "*/*/*_test.go", "bench/scenario_*.go"} {
		files, err := fs.Glob(root, pattern)
		require.NoError(t, err)
		for _, file := range files {
			source, err := fs.ReadFile(root, file)
			require.NoError(t, err)
			for _, match := range testOrScenario.FindAllStringSubmatch(string(source), -1) {
				names[match[1]+match[2]] = true
			}
		}
	}
	return names
}
