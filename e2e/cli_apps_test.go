package e2e_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// newShopAdminCLI has the admin token of a server with the app shop, and no app's token.
func newShopAdminCLI(t *testing.T) cli {
	t.Helper()
	secret := rand.Text() + rand.Text()
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"ADMIN_TOKEN": secret}})
	c := cli{t, duepost.Env{"QSTASH_URL": server.URL, "ADMIN_TOKEN": secret}}
	require.Equal(t, "Created shop.", c.run("app", "create", "shop", "--messages-per-second", "100"))
	return c
}

func TestCLIApps(t *testing.T) {
	t.Parallel()
	c := newShopAdminCLI(t)

	c.run("app", "update", "shop", "--store-bytes", "64 mib")
	assert.Regexp(t, `(?m)^dev +active .* HTTP_TOKENS\nshop +active +0 of 100 +.* of 64 MiB +admin$`, c.run("app", "list"))
	assert.Equal(t, rig.Object{"storeBytes": float64(64 << 20)}, c.objects("app", "update", "shop", "--messages-per-second", "0")[0]["quotas"])
	c.run("app", "suspend", "shop")
	assert.Regexp(t, `State +suspended`, c.run("app", "show", "shop"))
	assert.Equal(t, "active", c.objects("app", "resume", "shop")[0]["state"])

	c.refused("HTTP 409", "app", "create", "shop")
	c.refused("not found", "app", "show", "blog")
	c.refused("nothing to change", "app", "update", "shop")
	c.refused("--store-bytes", "app", "update", "shop", "--store-bytes", "")
	c.refused("an app's name", "app", "show", "shop/tokens")
}

func TestCLIDeletesAnAppOnlyByName(t *testing.T) {
	t.Parallel()
	c := newShopAdminCLI(t)
	c.run("app", "create", "blog")

	c.refused("add --confirm shop", "app", "delete", "shop")
	c.refused("nothing was changed", "app", "delete", "shop", "--confirm", "blog")
	c.refused("nothing was changed", "app", "delete", "shop", "--confirm", "")
	assert.Contains(t, c.ask("duepost app delete shop", "Type its name:")("y").Stdout(), "nothing was changed")
	assert.Equal(t, []any{"active", "active", "active"}, rig.Column(c.objects("app", "list"), "state"))

	c.run("app", "delete", "shop", "--confirm", "shop")
	assert.Contains(t, c.ask("duepost app delete blog", "Type its name:")(" blog ").Stdout(), "Deleting blog")
	rig.Await(t, "both apps to go", func() bool { return len(c.objects("app", "list")) == 1 })
}

func TestCLITokens(t *testing.T) {
	t.Parallel()
	c := newShopAdminCLI(t)
	receiver := rig.NewReceiver(t)

	secret := c.run("token", "create", "shop", "--name", "checkout", "--scopes", "Publish, read", "--expires-in", "90d")

	shop := c.with(duepost.Env{"QSTASH_TOKEN": secret})
	assert.Equal(t, shop.run("publish", receiver.URL), receiver.Next().Header.Get("Upstash-Message-Id"))
	shop.refused("manage", "keys", "show")
	c.with(duepost.Env{"ADMIN_TOKEN": secret}).refused("HTTP 403", "app", "list")
	c.refused("scopes", "token", "create", "shop", "--name", "ci", "--scopes", "")
	c.refused("expiresIn", "token", "create", "shop", "--name", "ci", "--expires-in", "")
	assert.Regexp(t, `checkout +publish,read +\d{4}-`, c.run("token", "list", "shop"))

	tokens := c.objects("token", "list", "shop")
	require.Len(t, tokens, 1)
	c.run("token", "revoke", "shop", tokens[0]["id"].(string))
	rig.Await(t, "a refusal", func() bool { return shop.start("schedule", "list").Wait() != 0 })
	shop.refused("HTTP 401", "schedule", "list")
}

func TestCLIFindsTheAdminTokenOrSaysWhereItIsMissing(t *testing.T) {
	t.Parallel()
	c, dir := newShopAdminCLI(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("ADMIN_TOKEN="+c.env["ADMIN_TOKEN"]+"\r\n"), 0o600))
	onlyURL := duepost.Env{"QSTASH_URL": c.env["QSTASH_URL"]}

	assert.Contains(t, outputOf(t, duepost.Run(t, duepost.Options{Dir: dir, Env: onlyURL}, "app", "list")), "shop")
	cli{t, onlyURL}.refused("ADMIN_TOKEN is not set", "app", "list")
	c.with(duepost.Env{"QSTASH_URL": duepost.Serve(t, onOwnRedis(t)).URL}).refused("set ADMIN_TOKEN on the server", "app", "list")
}

func TestACreatedTokenWorksWithWorkflowWebhooks(t *testing.T) {
	t.Parallel()
	c := newShopAdminCLI(t)
	env := duepost.Env{"QSTASH_URL": c.env["QSTASH_URL"], "QSTASH_TOKEN": c.run("token", "create", "shop", "--name", "workflows")}
	keys := c.with(env).objects("keys", "show")[0]

	runNodeTests(t, "workflow/webhooks.test.js", env.With(duepost.Env{
		"QSTASH_CURRENT_SIGNING_KEY": keys["current"].(string), "QSTASH_NEXT_SIGNING_KEY": keys["next"].(string),
	}))
}
