package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

var commandRow = regexp.MustCompile("(?m)^\\| .* \\| (.*) \\| (`.*`) \\|$")

// TestManualListsTheAllowedCommands fails on a command that is only in the manual
// or only on the allow-list, or whose access differs between them.
func TestManualListsTheAllowedCommands(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(duepost.Root(t), "docs", "key-value.md"))
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Commands\n")
	section, _, _ = strings.Cut(section, "\n#")

	var documented, allowed []kv.Command
	for _, row := range commandRow.FindAllStringSubmatch(section, -1) {
		for name := range strings.SplitSeq(row[2], ", ") {
			documented = append(documented, kv.Command{Name: strings.Trim(name, "`"), Access: kv.Access(row[1])})
		}
	}
	for _, command := range kv.Allowed {
		allowed = append(allowed, kv.Command{Name: command.Name, Access: command.Access})
	}
	assert.ElementsMatch(t, allowed, documented)
}
