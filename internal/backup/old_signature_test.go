package backup_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// oldSignatures describes the fixtures testdata/signature-*, in which a release stored a message, a dead letter,
// two paused schedules and a group with "Duepost-Signature: standard-webhooks", and rotated its keys once.
type oldSignatures struct {
	// Origin is fixed, since the secrets derive from it.
	Origin, Waiting string
	// Secrets are what that release gave for each path. BeforeRotation are the paths that asked early.
	Secrets        map[string]string
	BeforeRotation []string

	deliveries chan rig.Delivery
}

func TestWhatWasStoredWithASecretFromItsURLStillVerifies(t *testing.T) {
	t.Parallel()
	f := oldSignatures{deliveries: make(chan rig.Delivery, 100)}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/signature-1.json")), &f))
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		f.deliveries <- rig.Delivery{Target: r.URL.Path, Header: r.Header, Body: must(io.ReadAll(r.Body))}
	}))
	require.NoError(t, receiver.Listener.Close())
	rig.Await(t, "any other run of this test to release "+f.Origin, func() bool {
		var err error
		receiver.Listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", strings.TrimPrefix(f.Origin, "http://"))
		return err == nil
	})
	receiver.Start()
	defer receiver.Close()

	start := func(t *testing.T, commands string) *rig.Rig {
		url := testkit.StartRedis(t).URL()
		backup.RunCommandsOn(t, url, commands, backup.SpecimenApp)
		return rig.New(t, rig.Settings{"REDIS_URL": url, "HTTP_TOKENS": backup.SpecimenApp + ":" + auth.GenerateSecret(backup.SpecimenApp)})
	}
	restore := func(t *testing.T, export []byte) *rig.Rig {
		r := start(t, "")
		must(must(backup.Verify(t.Context(), bytes.NewReader(export), io.Discard)).Import(t.Context(), []*apps.App{r.App}, false, io.Discard))
		return r
	}
	stored := string(must(os.ReadFile("testdata/signature-stored-1.txt")))

	t.Run("in a store", func(t *testing.T) { f.check(t, start(t, stored)) })
	t.Run("in an export", func(t *testing.T) { f.check(t, restore(t, must(os.ReadFile("testdata/signature-export-1.gz")))) })
	t.Run("edited, exported and imported", func(t *testing.T) {
		r := start(t, stored)
		r.Post("/v2/keys/rotate", nil, "").OK()
		readBack := string(must(json.Marshal(rig.Object{"headers": r.Get("/v2/topics/customers").Object()["headers"]})))
		r.Do(http.MethodPatch, "/v2/topics/customers", nil, readBack).OK()
		r.Do(http.MethodPatch, "/v2/topics/customers", nil, `{"headers":{"Upstash-Retries":"1"}}`).OK()
		for id, destination := range map[string]string{"own": f.Origin + "/schedule?v=2", "inherited": "customers"} {
			r.Post("/v2/schedules/"+destination, rig.Header{"Upstash-Cron": "@monthly", "Upstash-Schedule-Id": id}, `{"edited":true}`).OK()
		}
		var export bytes.Buffer
		must(backup.Export(t.Context(), &export, []*apps.App{r.App}, io.Discard))

		f.check(t, r)
		f.check(t, restore(t, export.Bytes()))
	})
}

// check has each thing delivered, and verifies it as its receiver would.
func (f oldSignatures) check(t *testing.T, r *rig.Rig) {
	arrives := func(path string) {
		t.Helper()
		select {
		case got := <-f.deliveries:
			require.Equal(t, path, got.Target)
			assert.NoError(t, must(standardwebhooks.NewWebhook(f.Secrets[path])).Verify(got.Body, got.Header), path)
			assert.NotContains(t, got.Header, "Upstash-Signature", path)
		case <-time.After(time.Minute):
			require.Fail(t, "nothing arrived", path)
		}
	}
	require.NoError(t, queue.RunNow(t.Context(), r.App, f.Waiting))
	arrives("/waiting")
	r.Post("/v2/dlq/retry/"+r.AwaitDeadLetters(1)[0]["dlqId"].(string), rig.Header{"Upstash-Retries": "2"}, "").OK()
	arrives("/dead")
	r.Post("/v1/schedules/own/run", nil, "").OK()
	arrives("/schedule")
	r.Post("/v1/schedules/inherited/run", nil, "").OK()
	arrives("/group")
	r.Post("/v2/publish/customers", nil, "{}").OK()
	arrives("/group")

	for path, held := range f.Secrets {
		field := "secret"
		if slices.Contains(f.BeforeRotation, path) {
			field = "beforeRotation"
		}
		assert.Equal(t, held, r.Get("/v1/old-secret?url=" + f.Origin + path).Object()[field], path)
	}
}
