package e2e_test

import (
	"cmp"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

var (
	testOrScenario = regexp.MustCompile(`(?m)^func (Test\w+)\(|\bregister\(\d+, "([^"]+)"`)
	claimRow       = regexp.MustCompile(`(?m)^\| (.+) \| (.+) \|$`)
	codeSpan       = regexp.MustCompile("`([^`]+)`")

	pastedLine   = regexp.MustCompile(`(?m)^[A-Z_]+=.*\n`)
	markdownLink = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	figure       = regexp.MustCompile(`\d+(?:[,.]\d+)*`)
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

func TestTheQuickStartsMessageArrivesAfterItsDelay(t *testing.T) {
	t.Parallel()
	section := readmeSection(t, "Quick start")
	blocks := shellBlock.FindAllStringSubmatch(section, -1)
	require.Len(t, blocks, 4)
	run, prepare, publish, listen := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1]
	require.Regexp(t, `^make run\s`, run)
	require.Contains(t, publish, "http://"+manualReceiver+"/hello")
	require.Regexp(t, `^duepost listen +#`, listen)
	require.Contains(t, section, "in ten seconds")

	// What `make run` leaves: bin/duepost, and a running `duepost dev`.
	checkout := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Dir(duepost.Build(t, "cmd/duepost")), filepath.Join(checkout, "bin")))
	server := duepost.Dev(t, duepost.Options{})
	server.AwaitLine(`This link opens the console.*`)
	pasted := strings.Join(pastedLine.FindAllString(server.Stdout(), -1), "")
	inTerminal := func(script string) *duepost.Process {
		return duepost.Start(t, checkout, nil, "sh", "-euc", reportingCurl+prepare+pasted+script)
	}

	// The listener goes first here, as its port is not known until it has one.
	listener := inTerminal("exec " + strings.Replace(listen, "listen", "listen --addr 127.0.0.1:0", 1))
	url := awaitListening(t, listener)
	beforePublishing := time.Now()
	require.Contains(t, outputOf(t, inTerminal(strings.ReplaceAll(publish, "http://"+manualReceiver, url))), "messageId")

	listener.AwaitLine(`  \| Hello from the past`)
	assert.GreaterOrEqual(t, time.Since(beforePublishing), 10*time.Second)
	assert.Contains(t, listener.Stdout(), "POST "+url+"/hello, answered 200\nSignature verified\n")
}

func TestTheReadmesGoVersionIsTheModulesAndTheSecurityPages(t *testing.T) {
	t.Parallel()
	least := capture(t, readPage(t, "go.mod"), `(?m)^go (\d+\.\d+)`)
	patched := capture(t, readPage(t, "docs/security.md"), `Use (\S+) or later`)

	assert.Contains(t, readPage(t, "README.md"), "Go "+least+" (["+patched+" or later]")
	assert.True(t, strings.HasPrefix(patched, least+"."), "%s is no patch of %s", patched, least)
}

func TestTheReadmeNamesTheLicence(t *testing.T) {
	t.Parallel()
	name := capture(t, readPage(t, "LICENSE"), `^(.+) License\n`)

	assert.Contains(t, readPage(t, "README.md"), "under the ["+name+" licence](LICENSE)")
}

func TestTheReadmesLinksResolve(t *testing.T) {
	t.Parallel()
	links := markdownLink.FindAllStringSubmatch(readPage(t, "README.md"), -1)
	require.NotEmpty(t, links)

	for _, link := range links {
		if strings.HasPrefix(link[1], "https://") {
			continue // only the repository can be checked
		}
		file, anchor, hasAnchor := strings.Cut(link[1], "#")
		file = cmp.Or(file, "README.md")
		_, err := os.Stat(filepath.Join("..", file))
		if assert.NoError(t, err) && hasAnchor {
			assert.Contains(t, anchorsOf(readPage(t, file)), anchor, link[1])
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheReadmesCostsAreTheMeasuredOnes(t *testing.T) {
	t.Parallel()
	costs, performance := readmeSection(t, "What it costs to run"), readPage(t, "docs/performance.md")
	row := func(name string) (figures []float64) {
		cells := capture(t, performance, `(?m)^\| `+regexp.QuoteMeta(name)+` \|(.*)$`)
		for _, text := range figure.FindAllString(cells, -1) {
			value, _ := readFigure(t, text)
			figures = append(figures, value)
		}
		return figures
	}
	const own, asynq, bullMQ = 0, 1, 2
	require.Contains(t, performance, "| | duepost | asynq | BullMQ |")
	always, eachSecond := row("Messages/s, fsync always"), row("Messages/s, fsync each second")
	memory := row("duepost's peak memory with 100,000 waiting; with 1,000,000")

	for _, c := range []struct {
		claim    string
		measured float64
	}{
		{`about (\S+) MB for duepost`, memory[0]},
		{`about (\S+) MB for duepost`, memory[1]},
		{`about (\S+) bytes in Redis`, row("Redis bytes per waiting message")[own]},
		{`about (\S+) bytes for each finished message`, row("Disk for each finished message")[own]},
		{`delivers (\S+) messages of 256 bytes a second with every write fsynced`, always[own]},
		{`That is (\S+) times asynq`, always[own] / always[asynq]},
		{`and (\S+) times BullMQ`, always[own] / always[bullMQ]},
		{`With an fsync each second it delivers (\S+),`, eachSecond[own]},
		{`which is (\S+) and \S+ times theirs`, eachSecond[own] / eachSecond[asynq]},
		{`and (\S+) times theirs`, eachSecond[own] / eachSecond[bullMQ]},
		{`idle server arrives in (\S+) ms`, row("Publish to arrival when idle, p50")[own]},
	} {
		claimed, precision := readFigure(t, capture(t, costs, c.claim))
		assert.InDelta(t, c.measured, claimed, precision/2, c.claim)
	}

	for claimed, measured := range map[string]string{
		"on two shared cores":   "share two virtual",
		"with a 256-byte body":  "publishes 256-byte bodies",
		"with a 1 KB JSON body": "use 1,024-byte JSON",
	} {
		assert.Contains(t, costs, claimed)
		assert.Contains(t, performance, measured)
	}
}

// readFigure also returns what the figure is rounded to: 100 for "5,100", and 0.1 for "2.4".
func readFigure(t *testing.T, text string) (value, precision float64) {
	t.Helper()
	text = strings.ReplaceAll(text, ",", "")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	if _, decimals, hasDecimals := strings.Cut(text, "."); hasDecimals {
		return value, math.Pow10(-len(decimals))
	}
	return value, math.Pow10(len(text) - len(strings.TrimRight(text, "0")))
}

func readPage(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", file))
	require.NoError(t, err)
	return string(text)
}

func readmeSection(t *testing.T, title string) string {
	t.Helper()
	return capture(t, readPage(t, "README.md"), `(?s)\n## `+title+`\n(.*?)\n## `)
}

// capture returns the first group of the pattern's first match.
func capture(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, "nothing matches %s", pattern)
	return match[1]
}
