package qstash_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnEmptyIDOrFilterValueChangesNothing(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	waiting := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Publish(receiver.URL, noRetries, "")
	letters := r.AwaitDeadLetters(1)

	r.Delete("/v2/messages/").Refused(400, "is empty")
	r.Delete("/v2/dlq/").Refused(400, "is empty")
	r.Post("/v2/dlq/retry/", nil, "").Refused(400, "is empty")
	r.Delete("/v2/messages?flowControlKey=k&flowControlKey=").Refused(400, "no value")

	r.Get("/v2/messages/" + waiting).OK()
	assert.Equal(t, letters, r.AwaitDeadLetters(1))
}

func TestAURLThatHoldsOurTokenIsRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	leaky := receiver.URL + "/?a=1?qstash_token=" + r.Token

	r.Post("/v2/publish/"+leaky, nil, "").Refused(400, "own token")
	r.Post("/v2/publish/"+url.QueryEscape(leaky), nil, "").Refused(400, "own token")
	r.Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Callback": leaky}, "").Refused(400, "own token")
	r.Post("/v2/batch", nil, fmt.Sprintf(`[{"destination":%q}]`, leaky)).Refused(400, "own token")
}

func TestAPublisherCannotRevealWhatItsGroupHides(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	r.Post("/v2/topics/g/endpoints", nil, fmt.Sprintf(`{"endpoints":[{"url":%q}]}`, receiver.URL)).OK()
	r.Do("PATCH", "/v2/topics/g", nil, `{"headers":{"Upstash-Forward-Key":"hunter2","Upstash-Redact-Fields":"header[Key]"}}`).OK()

	r.Post("/v2/publish/g", rig.Header{"Upstash-Redact-Fields": "body"}, "").OK()

	assert.Equal(t, "hunter2", receiver.Next().Header.Get("Key"))
	assert.NotContains(t, string(r.Get("/v2/logs").OK().Body), "hunter2")
}

func TestWhatWouldBeIgnoredIsRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	r.Publish(receiver.URL, noRetries, "")
	retry := fmt.Sprint("/v2/dlq/retry/", r.AwaitDeadLetters(1)[0]["dlqId"])

	r.Post("/v2/queues", nil, `{"queueName":"q","parallel":4}`).Refused(400, "parallel")
	r.Post("/v2/queues", nil, `{"queueName":"q"} {"queueName":"r"}`).Refused(400, "follows its end")
	r.Post("/v2/batch", nil, fmt.Sprintf(`[{"destination":%q,"queueName":"q"}]`, receiver.URL)).Refused(400, "queueName")
	r.Do("PATCH", "/v2/topics/g", nil, `{"headers":{"Upstash-Queue-Name":"q"}}`).Refused(400, "Upstash-Queue-Name")
	r.Post(retry, rig.Header{"Upstash-Queue-Name": "q"}, "").Refused(400, "Upstash-Queue-Name")
	r.Post(retry+"?upstash-delay=soon", nil, "").Refused(400, "Upstash-Delay")
}
