package providers

import (
	"net/http"
	"time"
)

var (
	anyMethod    = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}
	hubSignature = HMAC{Header: "X-Hub-Signature-256", Algorithm: "sha256", Encoding: "hex", Prefix: "sha256="}
)

// table has every provider. Repeats outlasts the provider's last retry, with room for one that is late.
var table = []Provider{
	{
		Name:   "stripe",
		verify: verifyStripe,
		id:     inBody("id"), eventType: inBody("type"),
		Repeats: 76 * time.Hour,
	},
	{
		Name:   "github",
		verify: signsBody(hubSignature),
		id:     inHeader("X-GitHub-Delivery"), eventType: inHeader("X-GitHub-Event"),
		// GitHub repeats an event only when a person asks, and they expect it to arrive.
		Repeats: 10 * time.Minute,
	},
	{
		Name:            "slack",
		verify:          signsV0("X-Slack-Signature", "X-Slack-Request-Timestamp"),
		signedHandshake: slackHandshake,
		id:              inBody("event_id"), eventType: inBody("event", "type"),
		Repeats: 25 * time.Hour,
	},
	{
		Name:   "shopify",
		verify: signsBody(HMAC{Header: "X-Shopify-Hmac-Sha256", Algorithm: "sha256", Encoding: "base64"}),
		// Not X-Shopify-Event-Id, which the webhooks of several topics may share.
		id: inHeader("X-Shopify-Webhook-Id"), eventType: inHeader("X-Shopify-Topic"),
		Repeats: 5 * time.Hour,
	},
	{
		Name:   "standard-webhooks",
		verify: verifyStandard, key: standardKey,
		id: standardID, eventType: inBody("type"),
		Repeats: 96 * time.Hour,
	},
	{
		Name:    "twilio",
		methods: []string{http.MethodPost, http.MethodGet},
		verify:  verifyTwilio,
		id:      inHeader("I-Twilio-Idempotency-Token"),
		Repeats: time.Hour,
		// Twilio logs an error for an answer that is not TwiML.
		answer: Answer{ContentType: "text/xml", Body: "<Response/>"},
	},
	{
		Name:            "zoom",
		verify:          signsV0("x-zm-signature", "x-zm-request-timestamp"),
		signedHandshake: zoomHandshake,
		eventType:       inBody("event"),
	},
	{
		Name:              "meta",
		verify:            signsBody(hubSignature),
		unsignedHandshake: metaHandshake, TakesVerifyToken: true,
		eventType: inBody("object"),
	},
	{
		Name:              "microsoft-graph",
		verify:            verifyGraph,
		unsignedHandshake: graphHandshake,
		eventType:         inBody("value", 0, "changeType"),
	},
	{
		Name:              "trello",
		verify:            verifyTrello,
		unsignedHandshake: trelloHandshake,
		id:                inBody("action", "id"), eventType: inBody("action", "type"),
		Repeats: time.Hour,
	},
	{Name: "hmac", methods: anyMethod, verify: verifyAsSet, TakesHMAC: true},
	{Name: "none", methods: anyMethod},
}
