package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestCLISourcesAndCredentials(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)

	t.Run("a source's life", func(t *testing.T) {
		t.Parallel()
		receiver := rig.NewReceiver(t, rig.Status(http.StatusBadGateway))
		c := cli{t, c.env}.with(duepost.Env{"FIRST": "first-secret"})
		c.refused("give --provider", "source", "set", "code", "--secret", "env:FIRST")
		c.refused("UNSET is not set", "source", "set", "code", "--provider", "github", "--secret", "env:UNSET")
		url := c.run("source", "set", "code", "--provider", "GitHub", "--secret", "env:FIRST",
			"--to", receiver.URL, "--events", "push, pull_*", "--when", "body.n > 0", "--option", "upstash-retries: 0")
		post := func(secret, event string) int {
			const body = `{"n":1}`
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte(body))
			base, address, _ := strings.Cut(url, "/in/")
			return rig.Connect(t, base, "").Post("/in/"+address, rig.Header{
				"Content-Type": "application/json", "X-Hub-Signature-256": fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Event": event,
			}, body).Status
		}
		assert.Equal(t, []int{200, 401}, []int{post("first-secret", "star"), post("second-secret", "push")})

		c.refused("give that too", "source", "set", "code", "--events", "star")
		c.refused(`unknown field "event"`, "source", "set", "code", "--routes", `[{"event": ["push"]}]`)
		assert.Equal(t, url, outputOf(t, c.shell(`printf 'second-secret\r\n\r\nthird-secret\r\n' | duepost source set code --secret @-`)))
		assert.Equal(t, []int{401, 200}, []int{post("first-secret", "push"), post("second-secret", "pull_request")})
		assert.Equal(t, "pull_request", receiver.Next().Header.Get("Duepost-Event-Type"), "the route outlasts a change of secrets")

		rig.Await(t, "its dead letter", func() bool { return len(c.objects("dlq", "list", "--source", "code")) == 1 })
		assert.Empty(t, c.objects("dlq", "list", "--source", "other"))
		assert.Contains(t, c.run("logs", "--source", "code"), receiver.URL)
		assert.Empty(t, c.objects("logs", "--source", "other"))

		shown := c.run("source", "show", "code")
		for _, line := range []string{`Secrets +2`, `Route 1 +push,pull_\* when body.n > 0 -> http`, `1 stored, 0 duplicate, 1 unmatched, 2 refused`, `Refused with 401 +\S`} {
			assert.Regexp(t, line, shown)
		}
		object := c.objects("source", "show", "code")[0]
		assert.Equal(t, []any{url, 2.0}, []any{object["url"], object["activity"].(rig.Object)["refused"]})
		assert.NotContains(t, fmt.Sprint(shown, object), "-secret")

		newURL := c.run("source", "replace-url", "code", "--yes")
		assert.Contains(t, c.run("source", "list"), newURL)
		assert.Equal(t, 404, post("second-secret", "push"))
		c.refused("--yes", "source", "delete", "code")
		c.run("source", "delete", "code", "--yes")
		c.refused("HTTP 404", "source", "delete", "code", "--yes")
	})

	t.Run("a credential's life", func(t *testing.T) {
		t.Parallel()
		got := make(chan http.Header, 2)
		receiver := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got <- r.Header }))
		t.Cleanup(receiver.Close)
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw})
		c := cli{t, c.env}.with(duepost.Env{"CA": string(ca), "KEY": "first-secret"})
		delivered := func() []string {
			c.run("publish", receiver.URL)
			rig.Await(t, "the delivery", func() bool { return len(got) > 0 })
			header := <-got
			return []string{header.Get("X-Key"), header.Get("X-Other")}
		}

		c.refused("give --origin", "credential", "set", "billing", "--ca", "env:CA")
		c.refused("not PEM", "credential", "set", "billing", "--origin", receiver.URL, "--ca", "ca.pem")
		c.run("credential", "set", "billing", "--origin", receiver.URL, "--ca", "env:CA", "-H", "x-key: env:KEY")
		outputOf(t, c.shell(`echo second-secret >other; duepost credential set billing -H 'X-Other: @other'`))
		require.Equal(t, []string{"first-secret", "second-secret"}, delivered())
		assert.Regexp(t, `billing +https://\S+ +CA until \S+, header X-Key, header X-Other$`, c.run("credential", "list"))

		c.refused("--header X-Key is empty", "credential", "set", "billing", "-H", "X-Key:")
		c.run("credential", "set", "billing", "--remove", "headers")
		assert.Equal(t, []string{"", ""}, delivered())
		c.run("credential", "delete", "billing")
		assert.Empty(t, c.run("credential", "list"))
	})
}
