package e2e_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

const (
	// manualReceiver is where the manual's examples send their messages.
	manualReceiver = "127.0.0.1:3000"

	manualToken     = "token-for-the-examples-in-the-manual"
	manualHookToken = "hook-token-for-the-examples-in-the-manual"

	// reportingCurl makes each curl in a script print its status and URL.
	reportingCurl = `curl() {
	command curl --disable --silent --show-error --write-out '%{stderr}answered %{http_code} %{url}\n' "$@"
}
`
)

var (
	shellBlock = regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```$")
	curlCall   = regexp.MustCompile(`\bcurl\s`)
	curlReport = regexp.MustCompile(`(?m)^answered (\d+) (.*)$`)

	// Pipelines, limits, locks and the guarded cache say no in the body.
	failureWithin200 = regexp.MustCompile(`\{"error":|"(success|extended|released|stored)":false`)
)

// TestManualExamples runs each page's curl examples in order, in one shell and
// against a server of its own, as a reader of that page would.
func TestManualExamples(t *testing.T) {
	t.Parallel()
	root := os.DirFS(duepost.Root(t))
	pages, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)

	var pagesRun []string
	for _, page := range append(pages, "README.md") {
		text, err := fs.ReadFile(root, page)
		require.NoError(t, err)
		if script := curlExamples(string(text)); script != "" {
			pagesRun = append(pagesRun, page)
			t.Run(page, func(t *testing.T) {
				t.Parallel()
				runCurlExamples(t, script)
			})
		}
	}
	assert.Subset(t, pagesRun, []string{"README.md", "docs/publishing.md"})
}

// curlExamples joins the page's sh blocks that call curl.
func curlExamples(page string) string {
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		if curlCall.MatchString(block[1]) {
			script.WriteString(block[1])
		}
	}
	return script.String()
}

func runCurlExamples(t *testing.T, script string) {
	t.Helper()
	_, err := exec.LookPath("curl")
	require.NoError(t, err, "the manual's examples need curl")

	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{
		"HTTP_TOKENS": "dev:" + manualToken + ", dev:" + manualHookToken + ":hook=payments",
	}})

	script = strings.ReplaceAll(script, manualReceiver, receiver.Listener.Addr().String())
	env := server.Env().With(duepost.Env{
		"HOOK_TOKEN":               manualHookToken,
		"UPSTASH_REDIS_REST_URL":   server.URL + "/redis",
		"UPSTASH_REDIS_REST_TOKEN": server.Token,
	})
	shell := duepost.Start(t, t.TempDir(), env, "sh", "-euc", `PATH=$(dirname "$0"):$PATH`+"\n"+reportingCurl+script, duepost.Build(t, "cmd/duepost"))
	replies := outputOf(t, shell)

	reports := curlReport.FindAllStringSubmatch(shell.Log(), -1)
	assert.Len(t, reports, len(curlCall.FindAllString(script, -1)), "each curl makes one request")
	for _, report := range reports {
		status, url := report[1], report[2]
		assert.Regexp(t, `^2\d\d$`, status, "%s, among the replies %s", url, replies)
	}
	// A run's log may tell of errors: the receiver is no workflow.
	assert.NotRegexp(t, failureWithin200, strings.ReplaceAll(replies, `"errors":[{"error"`, ""))
}
