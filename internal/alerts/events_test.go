package alerts_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDeadLettersAreToldUntilTheDestinationSucceeds(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	id := w.Publish(strings.Replace(w.service.URL, "://", "://user:hunter2@", 1)+"/job?key=hunter2", noRetries, "")

	n := w.expect("dead-letters", "firing", w.service.URL+"/job")
	assert.Subset(t, n, rig.Object{"count": 1.0, "example": "message " + id})
	assert.Contains(t, n["summary"], "500")
	assert.NotContains(t, fmt.Sprint(n, w.Get("/v2/logs?url="+w.ops.URL+"/REDACTED").Items("logs")), "hunter2")
	assert.Equal(t, []any{n["summary"]}, rig.Column(w.troubles(), "summary"))

	late := rig.NewReceiver(t)
	w.put("late", rig.Object{"to": late.URL}).OK()
	assert.Equal(t, n, nextNotice(t, late), "a new alert hears what is firing")

	w.isMended.Store(true)
	w.Publish(w.service.URL+"/job", nil, "")
	w.expect("dead-letters", "resolved", "/job")
	assert.Empty(t, w.troubles())
}

func TestAScheduleFiresUntilItNextSucceeds(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.Post("/v2/schedules/"+w.service.URL, rig.Header{"Upstash-Cron": "0 3 29 2 *", "Upstash-Schedule-Id": "nightly", "Upstash-Retries": "0"}, "").OK()
	w.Post("/v1/schedules/nightly/run", nil, "").OK()
	assert.Equal(t, w.URL+"/console/schedules/nightly", w.expect("schedule-failed", "firing", "nightly")["link"])

	w.isMended.Store(true)
	w.Publish(w.service.URL, nil, "")
	w.expectSilence()
	assert.Contains(t, rig.Column(w.troubles(), "event"), "schedule-failed")

	w.Post("/v1/schedules/nightly/run", nil, "").OK()
	w.expect("schedule-failed", "resolved", "nightly")
}

func TestAScheduleThatPublishesNothingIsHeldBack(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.Post("/v2/topics/g/endpoints", nil, toJSON(rig.Object{"endpoints": []any{rig.Object{"url": rig.NewReceiver(t).URL}}})).OK()
	w.Post("/v2/schedules/g", rig.Header{"Upstash-Cron": "* * * * * *", "Upstash-Schedule-Id": "s"}, "").OK()
	w.Delete("/v2/topics/g").OK()
	w.expect("schedule-failed", "firing", "Schedule s is held back")

	w.Delete("/v2/schedules/s").OK()
	w.expect("schedule-failed", "resolved", "Schedule s")
}

func TestAScheduleIsHeldBackByARunThatDoesNotEnd(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	release := make(chan struct{})
	w.Post("/v2/schedules/"+rig.NewReceiver(t, rig.Hold(release)).URL, rig.Header{"Upstash-Cron": "* * * * * *", "Duepost-Skip-If-Running": "true"}, "").OK()
	assert.GreaterOrEqual(t, w.expect("schedule-failed", "firing", "the previous run is unfinished")["count"], 3.0)

	close(release)
	w.expect("schedule-failed", "resolved", "held back")
}

func TestASuspendedAppIsToldThatItsSchedulesAreHeldBack(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t))
	w.isMended.Store(true)
	w.Post("/v2/schedules/"+w.service.URL, rig.Header{"Upstash-Cron": "* * * * * *"}, "").OK()
	w.changeApp(`{"suspended": true}`)
	w.expect("schedule-failed", "firing", "suspended")

	w.changeApp(`{"suspended": false}`)
	w.expect("schedule-failed", "resolved", "held back")
	rig.Await(t, "the stored notice to be cancelled", func() bool { return strings.Contains(string(w.Get("/v2/logs").Body), `"CANCEL`) })
}

func TestASuspendedAppsNoticeOutlastsItsDirectAttempts(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t), rig.Settings{rig.AlertSpeed: "1000"})
	w.put("ops", rig.Object{"to": w.service.URL, "events": []string{"token-expiring"}}).OK()
	w.changeApp(`{"suspended": true}`)
	w.Admin.Post("/v1/admin/apps/"+w.App.Name()+"/tokens", nil, `{"name": "deploy", "expiresIn": "2d"}`).OK()
	rig.Await(t, "the last direct attempt", func() bool { return strings.Contains(w.Log(), "waits for the app to be resumed") })
	for range 4 {
		w.service.Next()
	}

	w.isMended.Store(true)
	w.changeApp(`{"suspended": false}`)

	assert.Subset(t, nextNotice(t, w.service), rig.Object{"event": "token-expiring", "state": "firing"})
}

func TestASuspendedAppsUnsentNoticeIsTriedAgainForTheNext(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t), rig.Settings{rig.AlertSpeed: "1000"})
	w.put("ops", rig.Object{"to": w.service.URL, "events": []string{"token-expiring"}}).OK()
	w.changeApp(`{"suspended": true}`)
	tokens := "/v1/admin/apps/" + w.App.Name() + "/tokens"
	id := w.Admin.Post(tokens, nil, `{"name": "deploy", "expiresIn": "2d"}`).Object()["id"]
	for range 4 {
		w.service.Next()
	}
	rig.Await(t, "the last direct attempt", func() bool { return strings.Contains(w.Log(), "waits for the app to be resumed") })

	w.isMended.Store(true)
	w.Admin.Delete(fmt.Sprint(tokens, "/", id)).OK()

	assert.Equal(t, "firing", nextNotice(t, w.service)["state"])
	for nextNotice(t, w.service)["state"] != "resolved" {
		t.Log("a slow attempt was repeated")
	}
}

func TestDirectAttemptsEndOnceAWorkerHasDeliveredTheNotice(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t), rig.Settings{rig.AlertSpeed: "1000"})
	release := make(chan struct{})
	ops := rig.NewReceiver(t, func(answer http.ResponseWriter, request *http.Request) {
		answer.WriteHeader(http.StatusServiceUnavailable)
		rig.Hold(release)(answer, request)
	}, rig.Status(http.StatusOK))
	w.put("ops", rig.Object{"to": ops.URL, "events": []string{"token-expiring"}}).OK()
	w.changeApp(`{"suspended": true}`)
	w.Admin.Post("/v1/admin/apps/"+w.App.Name()+"/tokens", nil, `{"name": "deploy", "expiresIn": "2d"}`).OK()
	ops.Await(1)
	w.changeApp(`{"suspended": false}`)
	ops.Await(2)

	close(release)

	rig.Await(t, "the direct attempts to end", func() bool { return strings.Contains(w.Log(), "needs no more direct attempts") })
	assert.Len(t, ops.All(), 2)
}

func TestAFailedRunIsTold(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	workflow := rig.NewReceiver(t, rig.Status(http.StatusInternalServerError), func(http.ResponseWriter, *http.Request) {
		w.Delete("/v2/workflows/runs/second?cancel=false")
	})
	start := func(id string) {
		w.Publish(workflow.URL, rig.Header{"Upstash-Workflow-RunId": id, "Upstash-Workflow-Init": "true", "Upstash-Retries": "0"}, "")
	}
	start("first")
	assert.Contains(t, w.expect("run-failed", "firing", workflow.URL)["link"], "/console/runs/")

	start("second")
	w.expect("run-failed", "resolved", workflow.URL)
}

func TestADestinationIsDownWhileItsRetriesFail(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.Publish(w.service.URL, rig.Header{"Upstash-Retries": "50", "Upstash-Retry-Delay": "400"}, "")
	assert.GreaterOrEqual(t, w.expect("destination-down", "firing", w.service.URL)["count"], 3.0)

	w.isMended.Store(true)
	w.expect("destination-down", "resolved", w.service.URL)
}

func TestADisabledEndpointIsToldUntilItIsEnabled(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	customer := "/api/v1/app/" + w.Post("/api/v1/app", nil, `{"name": "Acme"}`).Object()["id"].(string)
	gone := rig.NewReceiver(t, rig.Status(http.StatusGone))
	endpoint := w.Post(customer+"/endpoint", nil, toJSON(rig.Object{"url": gone.URL})).Object()["id"].(string)
	w.Post(customer+"/msg", nil, `{"eventType": "paid", "payload": {}}`).OK()
	w.expect("endpoint-disabled", "firing", endpoint)

	w.Do("PATCH", customer+"/endpoint/"+endpoint, nil, `{"disabled": false}`).OK()
	w.expect("endpoint-disabled", "resolved", endpoint)
}

func TestASourceRefusesSignaturesUntilOneIsRight(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.isMended.Store(true)
	spec := rig.Object{"provider": "github", "secrets": []string{"right"}, "routes": []any{rig.Object{"destination": w.service.URL}}}
	path := strings.TrimPrefix(w.Do("PUT", "/v1/sources/code", nil, toJSON(spec)).Object()["url"].(string), w.URL)
	send := func(secret string) int {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte("{}"))
		header := rig.Header{"X-Hub-Signature-256": fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Delivery": "1", "X-GitHub-Event": "push"}
		return w.As("").Post(path, header, "{}").Status
	}
	assert.Equal(t, http.StatusUnauthorized, send("wrong"))
	w.expect("source-refusing", "firing", "code")

	assert.Equal(t, http.StatusOK, send("right"))
	w.expect("source-refusing", "resolved", "code")
}

// fast makes a backlog old after a second.
var fast = rig.Settings{rig.AlertSpeed: "900"}

func TestABacklogIsOldOnlyIfNobodyChoseTheWait(t *testing.T) {
	t.Parallel()
	w := newWatched(t, fast)
	release := make(chan struct{})
	slow := rig.NewReceiver(t, rig.Hold(release))
	w.Post("/v2/queues", nil, `{"queueName": "paused", "paused": true}`).OK()
	w.Post("/v2/enqueue/paused/"+slow.URL, nil, "").OK()
	w.Post("/v1/queues/pulled/push", nil, `{"body": "x"}`).OK()
	w.Post("/v2/enqueue/q/"+slow.URL, nil, "").OK()
	waiting := w.Post("/v2/enqueue/q/"+slow.URL, nil, "").Object()["messageId"].(string)

	n := w.expect("backlog-old", "firing", "due for over")
	assert.Subset(t, n, rig.Object{"count": 1.0, "link": w.URL + "/console/messages/" + waiting})
	close(release)
	w.expect("backlog-old", "resolved", "due for over")
}

func TestAFullAppIsTold(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t))
	w.Publish(w.service.URL, rig.Header{"Upstash-Delay": "1h"}, strings.Repeat("x", 2000))
	w.changeApp(`{"quotas": {"storeBytes": 1000}}`)
	w.Post("/v2/publish/"+w.service.URL, nil, "").Refused(http.StatusServiceUnavailable, "storeBytes")
	w.expect("quota-reached", "firing", "storeBytes")

	w.changeApp(`{"quotas": {"storeBytes": 1000000}}`)
	w.expect("quota-reached", "resolved", "storeBytes")
}

func TestRefusalsUnderTheRateAreTold(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t), rig.Settings{rig.AlertSpeed: "100"})
	w.changeApp(`{"quotas": {"messagesPerSecond": 1}}`)
	one := rig.Object{"destination": w.service.URL}
	assert.GreaterOrEqual(t, w.Post("/v2/batch", nil, toJSON([]any{one, one})).Status, 400)

	assert.EqualValues(t, 1, w.expect("quota-reached", "firing", "messagesPerSecond")["count"])
	w.expect("quota-reached", "resolved", "messagesPerSecond")
}

func TestRefusalsOfVectorsAreTold(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t), rig.Settings{rig.AlertSpeed: "100", "DATABASE_URL": testkit.SQLiteURL(t)})
	w.changeApp(`{"quotas": {"vectorBytes": 1000}}`)
	w.Post("/vector/docs/upsert", nil, toJSON(rig.Object{"id": "a", "vector": []int{1}, "data": strings.Repeat("x", 900)})).OK()
	refused := w.Post("/vector/docs/upsert", nil, toJSON(rig.Object{"id": "b", "vector": []int{1}, "data": strings.Repeat("x", 900)}))
	assert.Equal(t, http.StatusPreconditionFailed, refused.Status)
	assert.Equal(t, "the limit is 1000 B", w.expect("quota-reached", "firing", "vectorBytes")["example"])
	w.expectSilence()

	w.changeApp(`{"quotas": {"vectorBytes": 1000000}}`)
	w.expect("quota-reached", "resolved", "vectorBytes")
}

func TestATokenIsAboutToExpireUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t))
	tokens := "/v1/admin/apps/" + w.App.Name() + "/tokens"
	create := func(name, life string) any {
		return w.Admin.Post(tokens, nil, toJSON(rig.Object{"name": name, "expiresIn": life})).Object()["id"]
	}
	create("brief", "10m")
	create("lasting", "30d")
	id := create("deploy", "2d")
	assert.EqualValues(t, 1, w.expect("token-expiring", "firing", "Token deploy expires")["count"])

	w.Admin.Delete(fmt.Sprint(tokens, "/", id)).OK()
	w.expect("token-expiring", "resolved", "deploy")
}

func TestARetryAndAFailingAlertAreNoTrouble(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.put("broken", rig.Object{"to": rig.NewReceiver(t, rig.Answer(489, rig.Header{"Upstash-NonRetryable-Error": "true"}, "")).URL}).OK()
	deaf := rig.NewReceiver(t)
	w.put("deaf", rig.Object{"to": deaf.URL, "events": []string{"run-failed"}}).OK()
	flaky := rig.NewReceiver(t, rig.Status(http.StatusBadGateway), rig.Status(http.StatusOK))
	w.Publish(flaky.URL, rig.Header{"Upstash-Retry-Delay": "1200"}, "")
	flaky.Await(2)

	w.expectSilence()
	w.AwaitDeadLetters(2) // that message, and the notice of it
	w.expectSilence()
	assert.Len(t, w.troubles(), 2)
	assert.Empty(t, deaf.All())
}

func TestManyFailuresOnTwoNodesMakeOneNotice(t *testing.T) {
	t.Parallel()
	const failures = 10000
	shared := ownStore(t)
	w := newWatched(t, shared, rig.Settings{rig.AlertSpeed: "4"})
	w.put("ops", rig.Object{"events": []string{"dead-letters", "destination-down"}}).OK()
	rig.New(t, shared, rig.Settings{rig.AlertSpeed: "4", "HTTP_TOKENS": w.App.Name() + ":" + w.Token, "BASE_URL": w.URL})
	batch := make([]rig.Object, 1000)
	for i := range batch {
		batch[i] = rig.Object{"destination": w.service.URL, "headers": noRetries}
	}
	for range failures / len(batch) {
		w.Post("/v2/batch", nil, toJSON(batch)).OK()
	}

	w.expect("dead-letters", "firing", w.service.URL)
	rig.Await(t, "the whole count", func() bool { return w.troubles()[0]["count"] == float64(failures) })
	w.isMended.Store(true)
	w.Publish(w.service.URL, nil, "")
	assert.EqualValues(t, failures, w.expect("dead-letters", "resolved", w.service.URL)["count"])
}

func TestAnAppInAFullStoreIsTold(t *testing.T) {
	t.Parallel()
	w := newWatched(t, ownStore(t))
	w.isMended.Store(true)
	limitMemory := func(bytes string) {
		_, err := w.App.Do(t.Context(), "CONFIG", "SET", "maxmemory", bytes).Text()
		require.NoError(t, err)
	}
	w.Post("/v2/schedules/"+w.service.URL, rig.Header{"Upstash-Cron": "* * * * * *"}, "").OK()
	limitMemory("1")
	w.expect("schedule-failed", "firing", "the store is refusing")

	limitMemory("1gb")
	w.expect("schedule-failed", "resolved", "held back")
}

func TestANoticeWaitsForAnEarlierOneOfTheSameTroubleOnly(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	failing := rig.NewReceiver(t, rig.Answer(http.StatusServiceUnavailable, rig.Header{"Retry-After": "3600"}, ""), rig.Status(http.StatusOK))
	w.put("flaky", rig.Object{"to": failing.URL}).OK()
	expectAtFlaky := func(state, inSummary string) {
		t.Helper()
		n := nextNotice(t, failing)
		require.Equal(t, state, n["state"])
		require.Contains(t, n["summary"], inSummary)
	}

	service := rig.NewReceiver(t, rig.Status(http.StatusBadGateway), rig.Status(http.StatusOK), rig.Status(http.StatusNotFound))
	w.Publish(service.URL, noRetries, "")
	w.expect("dead-letters", "firing", "502 Bad Gateway")
	first := failing.Next().Header.Get("Upstash-Message-Id")
	w.Publish(service.URL, noRetries, "")
	w.expect("dead-letters", "resolved", "502 Bad Gateway")
	w.Publish(service.URL, noRetries, "")
	expectAtFlaky("firing", "404 Not Found")

	w.Post("/v1/messages/"+first+"/reschedule", nil, `{"delay": "0s"}`).OK()
	expectAtFlaky("firing", "502 Bad Gateway")
	expectAtFlaky("resolved", "502 Bad Gateway")
}
