package admin_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

const tokensPath = appsPath + "/shop/tokens"

func TestATokenWorksAtOnceAndUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	r, admin := withShop(t)
	receiver := rig.NewReceiver(t)

	reply := admin.Post(tokensPath, nil, `{"name": "checkout", "scopes": ["Read", " PUBLISH "], "expiresIn": "30d"}`)

	token := reply.Object()
	secret, id := token["secret"].(string), token["id"].(string)
	assert.Equal(t, "no-store", reply.Header.Get("Cache-Control"))
	assert.Equal(t, []any{"publish", "read"}, token["scopes"])
	assert.InDelta(t, (30 * 24 * time.Hour).Milliseconds(), token["expiresAt"].(float64)-token["createdAt"].(float64), float64(rig.Patience.Milliseconds()))
	shop := r.As(secret)
	shop.Publish(receiver.URL, nil, "hello")
	assert.Equal(t, "hello", string(receiver.Next().Body))
	shop.Get("/v2/keys").Refused(403, "manage")

	list := admin.Get(tokensPath)
	assert.Equal(t, []any{"checkout"}, rig.Column(list.Items("tokens"), "name"))
	assert.NotContains(t, string(list.Body)+r.Log(), secret)

	admin.Delete(appsPath+"/"+r.App.Name()+"/tokens/"+id).Refused(404, "not found")
	admin.Delete(tokensPath + "/" + id).OK()
	rig.Await(t, "a refusal", func() bool { return shop.Get("/v2/queues").Status == 401 })
	assert.Empty(t, admin.Get(tokensPath).Items("tokens"))
	admin.Delete(tokensPath+"/"+id).Refused(404, "not found")
}

func TestScopesAreGivenBackAsTheyCanBeSent(t *testing.T) {
	t.Parallel()
	_, admin := withShop(t)

	plain := admin.Post(tokensPath, nil, `{"name": "plain"}`).Object()
	hook := admin.Post(tokensPath, nil, `{"name": "stripe", "scopes": ["Hook=Payments"]}`).Object()

	assert.Equal(t, []any{"publish", "read", "manage", "kv", "queues", "webhooks"}, plain["scopes"])
	assert.NotContains(t, plain, "expiresAt")
	assert.Equal(t, []any{"hook=Payments"}, hook["scopes"])
}

func TestBadInputForATokenNamesItsFieldAndMakesNone(t *testing.T) {
	t.Parallel()
	_, admin := withShop(t)

	for _, body := range []string{`{}`, `{"name": " "}`, `{"name": 7}`, `{"name": "a\u001bb"}`} {
		admin.Post(tokensPath, nil, body).Refused(400, "name")
	}
	for field, values := range map[string][]string{
		"scopes":    {`[]`, `[""]`, `[7]`, `"read"`, `["raed"]`, `["admin"]`, `["hook"]`, `["hook=g", "read"]`, `["commands=sort"]`, `["prefix="]`},
		"expiresIn": {`""`, `"0"`, `"0s"`, `"-1h"`, `"30"`, `30`, `"soon"`, `"9999999d"`},
		"secret":    {`"mine"`},
	} {
		for _, value := range values {
			admin.Post(tokensPath, nil, `{"name": "ci", "`+field+`": `+value+`}`).Refused(400, field)
		}
	}

	assert.Empty(t, admin.Get(tokensPath).Items("tokens"))
}
