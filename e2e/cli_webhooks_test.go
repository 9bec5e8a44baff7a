package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestCLIWebhooks(t *testing.T) {
	t.Parallel()
	c, server := newCLI(t)
	verified := func(t *testing.T, secret string, got rig.Delivery) rig.Delivery {
		t.Helper()
		verifier, err := standardwebhooks.NewWebhook(secret)
		require.NoError(t, err)
		require.NoError(t, verifier.Verify(got.Body, got.Header))
		return got
	}

	t.Run("a customer's life", func(t *testing.T) {
		t.Parallel()
		c, receiver := cli{t, c.env}, rig.NewReceiver(t, rig.Status(http.StatusGone), rig.Status(http.StatusOK))
		c.run("event-type", "add", "invoice.paid", "--description", "Paid in full", "--schema", `{"type":"object"}`)
		assert.Contains(t, c.run("event-type", "list"), "Paid in full")
		customer := c.run("customer", "create", "Acme", "--uid", "acme")
		assert.Contains(t, rig.Column(c.objects("customer", "list"), "id"), customer)
		c.refused("eventTypes", "endpoint", "add", "acme", receiver.URL, "--event-types", "no.such")
		endpoint := c.run("endpoint", "add", "acme", receiver.URL, "--event-types", " invoice.paid")
		secret := c.run("endpoint", "secret", customer, endpoint)

		const payload = `{"b": 1.0, "a": "<é>"}`
		c.refused("JSON object", "customer", "send", "acme", "invoice.paid", "-d", "{")
		id := c.run("customer", "send", "acme", "invoice.paid", "-d", payload)
		assert.Equal(t, payload, string(verified(t, secret, receiver.Next()).Body))
		rig.Await(t, "the endpoint to be disabled", func() bool { return strings.Contains(c.run("endpoint", "list", "acme"), "disabled") })
		c.api(http.MethodPatch, "/api/v1/app/acme/endpoint/"+endpoint, `{"disabled":false}`)
		assert.Equal(t, "Webhooks sent again: 1.", c.run("endpoint", "recover", "acme", endpoint, "--since", "14d"))
		assert.Equal(t, id, verified(t, secret, receiver.Next()).Header.Get("Webhook-Id"))

		link := c.objects("customer", "portal", "acme", "--expires-in", "1h")[0]
		assert.Contains(t, link["url"], server.URL+"/portal")
		asCustomer := c.with(duepost.Env{"QSTASH_TOKEN": link["token"].(string)})
		assert.Contains(t, asCustomer.run("endpoint", "list", "acme"), endpoint)
		asCustomer.refused("HTTP 40", "endpoint", "old-secret", receiver.URL)

		c.run("endpoint", "delete", "acme", endpoint)
		assert.Empty(t, c.run("endpoint", "list", "acme"))
		c.refused("--yes", "customer", "delete", "acme")
		c.run("customer", "delete", "acme", "--yes")
		c.refused("HTTP 404", "endpoint", "list", "acme")
	})

	t.Run("the upgrade step", func(t *testing.T) {
		t.Parallel()
		c, receiver := cli{t, c.env}, rig.NewReceiver(t)
		script := strings.ReplaceAll(strings.Join(manualBlocks(t, "upgrading.md"), ""), "http://"+manualReceiver, receiver.URL)
		outputOf(t, c.shell("set -e\n"+script))

		held := c.api(http.MethodGet, "/v1/old-secret?url="+receiver.URL+"/initech", "").(rig.Object)
		verified(t, held["secret"].(string), receiver.Next())
		assert.Equal(t, held["beforeRotation"], c.run("endpoint", "old-secret", receiver.URL+"/initech", "--before-rotation"))
		c.refused("--secret is empty", "endpoint", "add", "initech", receiver.URL, "--secret", "")
	})
}
