package qstash_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// standIns returns the function that gives an app's stand-in for a value.
func standIns(t *testing.T, r *rig.Rig) func(string) string {
	key, err := r.App.RedactionKey(t.Context())
	require.NoError(t, err)
	return func(value string) string {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(value))
		return fmt.Sprintf("REDACTED:%x", mac.Sum(nil))
	}
}

func TestRedactedValuesAreDeliveredButNeverShown(t *testing.T) {
	t.Parallel()
	r, receiver, callbacks := rig.New(t), rig.NewReceiver(t, rig.Status(500)), rig.NewReceiver(t, rig.Status(500))
	redacted := standIns(t, r)
	addGroup(r, "g", receiver.URL)
	setDefaults(r, "g", `{
		"Upstash-Redact-Fields":"body, headers[key]", "Upstash-Forward-Key":"hush-key", "Upstash-Forward-Open":"seen",
		"Upstash-Retries":"0", "Upstash-Failure-Callback":"`+callbacks.URL+`", "Upstash-Failure-Callback-Forward-Key":"hush-callback"
	}`).OK()
	r.Post("/v2/schedules/g", rig.Header{"Upstash-Cron": leapDay, "Upstash-Schedule-Id": "s"}, "hush-body").OK()
	waiting := r.Post("/v2/publish/g", rig.Header{"Upstash-Delay": "1h"}, "hush-body").List()[0]["messageId"].(string)
	r.Post("/v2/publish/g", nil, "hush-body").OK()
	letter := r.AwaitDeadLetters(2)[1]["dlqId"].(string)

	header := rig.Object{"Key": []any{redacted("hush-key")}, "Open": []any{"seen"}}
	for _, path := range []string{"messages/" + waiting, "dlq/" + letter, "schedules/s"} {
		assertFields(t, rig.Object{
			"body": redacted("hush-body"), "header": header, "failureCallbackHeader": rig.Object{"Key": []any{redacted("hush-callback")}},
		}, r.Get("/v2/"+path).Object())
	}
	assertFields(t, rig.Object{"body": encoded(redacted("hush-body")), "header": header}, awaitLogs(t, r, "messageId="+waiting, 1)[0])

	r.Post("/v2/dlq/retry/"+letter, rig.Header{"Upstash-Redact-Fields": "header[Other]"}, "").OK()
	r.AwaitDeadLetters(3)

	for _, path := range []string{"dlq", "logs", "events", "schedules", "topics", "topics/g"} {
		shown := string(r.Get("/v2/" + path).OK().Body)
		assert.NotContains(t, shown, "hush", path)
		assert.NotContains(t, shown, encoded("hush-body"), path)
	}
	for _, got := range receiver.Await(2) {
		assert.Equal(t, "hush-body hush-key", string(got.Body)+" "+got.Header.Get("Key"))
	}
	callback := callbacks.Next()
	assert.Equal(t, "hush-callback", callback.Header.Get("Key"))
	assert.Equal(t, encoded("hush-body"), decodeReport(t, callback)["sourceBody"])
}

func TestACallbacksOwnMessageHidesTheHeadersItReports(t *testing.T) {
	t.Parallel()
	r, receiver, callbacks := rig.New(t), rig.NewReceiver(t), rig.NewReceiver(t, rig.Hold(nil))
	source := r.Publish(receiver.URL, rig.Header{
		"Upstash-Redact-Fields": "header", "Upstash-Forward-Key": "hush", "Upstash-Callback": callbacks.URL,
	}, "open")

	got, redacted := callbacks.Next(), standIns(t, r)

	id := got.Header.Get("Upstash-Message-Id")
	assert.Contains(t, string(got.Body), "hush")
	assert.Equal(t, redacted(string(got.Body)), r.Get("/v2/messages/" + id).Object()["body"])
	assert.Equal(t, encoded(redacted(string(got.Body))), awaitLogs(t, r, "messageId="+id, 1)[0]["body"])
	assertFields(t, rig.Object{"body": encoded("open"), "header": rig.Object{"Key": []any{redacted("hush")}}},
		awaitLogs(t, r, "messageId="+source, 1)[0])
	r.Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Redact-Fields": "bdy"}, "").Refused(400, "Upstash-Redact-Fields")
}

func TestAResponseThatRepeatsWhatIsHiddenShowsItOnlyToTheCallback(t *testing.T) {
	t.Parallel()
	const echo = "hush-hush is not valid"
	card, bearer := rig.Header{"Upstash-Redact-Fields": "header[Card]"}, rig.Header{"Upstash-Forward-Authorization": "Bearer hush-hush"}
	for name, c := range map[string]struct {
		status  int
		options rig.Header
		card    string
		shown   string
	}{
		"a redacted body":         {422, rig.Header{"Upstash-Redact-Fields": "body"}, "1", ""},
		"a redacted header":       {422, card, "hush-hush", "REDACTED is not valid"},
		"a short redacted header": {422, card, "hush", ""},
		"a credential":            {422, bearer, "1", "REDACTED is not valid"},
		"a credential in a 2xx":   {200, bearer, "1", "REDACTED is not valid"},
		"no credential":           {422, rig.Header{"Upstash-Forward-X-Author": "hush-hush"}, "1", echo},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, receiver, callbacks := rig.New(t), rig.NewReceiver(t, rig.Answer(c.status, rig.Header{"X-Seen": echo}, echo)), rig.NewReceiver(t)
			options := rig.Header{"Upstash-Retries": "0", "Upstash-Callback": callbacks.URL, "Upstash-Forward-Card": c.card}
			maps.Copy(options, c.options)
			id := r.Publish(receiver.URL, options, "hush-hush")

			entry := awaitLogs(t, r, "state=ERROR,DELIVERED&messageId="+id, 1)[0]

			assert.EqualValues(t, c.status, entry["responseStatus"])
			if c.shown == "" {
				assertFields(t, rig.Object{"responseBody": nil, "responseHeader": nil}, entry)
			} else {
				assert.Equal(t, encoded(c.shown), entry["responseBody"])
				assert.Equal(t, []any{c.shown}, entry["responseHeader"].(rig.Object)["X-Seen"])
			}
			assert.Equal(t, encoded(echo), decodeReport(t, callbacks.Next())["body"])
		})
	}
}

func TestOnlyAManagerSeesAForwardedCredential(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	readToken := auth.GenerateSecret(app)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s:read", app, auth.GenerateSecret(app), readToken)})
	receiver, callbacks, redacted := rig.NewReceiver(t, rig.Status(500)), rig.NewReceiver(t, rig.Hold(nil)), standIns(t, r)
	addGroup(r, "g", receiver.URL)
	setDefaults(r, "g", `{
		"Upstash-Forward-Authorization":"hush", "Upstash-Forward-Idempotency-Key":"seen", "Upstash-Retries":"0",
		"Upstash-Failure-Callback":"`+callbacks.URL+`", "Upstash-Failure-Callback-Forward-X-Api-Key":"hush"
	}`).OK()
	r.Post("/v2/schedules/g", rig.Header{"Upstash-Cron": leapDay}, "").OK()
	r.Post("/v2/publish/g", nil, "").OK()
	callback := callbacks.Next().Header.Get("Upstash-Message-Id")
	reader := r.As(readToken)

	assert.Equal(t, "hush", receiver.Next().Header.Get("Authorization"))
	assert.Equal(t, rig.Object{"Authorization": []any{redacted("hush")}, "Idempotency-Key": []any{"seen"}}, reader.AwaitDeadLetters(1)[0]["header"])
	for _, path := range []string{"dlq", "logs", "schedules", "topics", "messages/" + callback} {
		assert.Contains(t, string(r.Get("/v2/"+path).OK().Body), "hush", path)
		assert.NotContains(t, string(reader.Get("/v2/"+path).OK().Body), "hush", path)
	}
	assert.Empty(t, reader.Get("/v2/logs?bodyText=hush").Items("logs"))
}
