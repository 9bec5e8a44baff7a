package erasure_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestExpungedWebhooksLeaveNothingInAnyFile(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]string{"with SQLite": "", "with no database": "none"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			r := rig.New(t, rig.Settings{"REDIS_URL": "", "DATA_DIR": dir, "DATABASE_URL": url})
			require.NoError(t, r.App.Do(t.Context(), "CONFIG", "SET", "rdbcompression", "no").Err())
			asJSON := rig.Header{"Content-Type": "application/json"}
			create := func(path, body string) string {
				return r.Post("/api/v1/app"+path, asJSON, body).Object()["id"].(string)
			}
			// send returns once the webhook has been delivered to one endpoint, has failed for good at another, and waits at a third.
			send := func(customer, text string) (path string) {
				create("", fmt.Sprintf(`{"name": "n", "uid": %q}`, customer))
				for _, status := range []int{200, 410, 500} {
					create("/"+customer+"/endpoint", fmt.Sprintf(`{"url": %q}`, rig.NewReceiver(t, rig.Answer(status, nil, secret)).URL))
				}
				id := create("/"+customer+"/msg?with_content=false", fmt.Sprintf(`{"eventType": "paid", "payload": {"text": %q}}`, text))
				rig.Await(t, "the attempts", func() bool {
					return len(r.Get("/api/v1/app/"+customer+"/attempt/msg/"+id).Items("data")) >= 3
				})
				return "/api/v1/app/" + customer + "/msg/" + id
			}
			one := send("one", secret)
			all := send("all", secret+strings.Repeat("x", 10_000))
			byOperator := send("operator", secret)
			if url == "" {
				require.NoError(t, deadletters.MoveAll(t.Context(), r.App))
				require.NoError(t, history.CopyAll(t.Context(), r.App))
				require.Subset(t, documentsWithSecret(t, r), []string{"history", "webhook-dead-letters", "blobs"})
			}
			require.Contains(t, strings.Join(filesWithSecret(t, dir), " "), ".aof")

			r.Delete(one + "/content").OK()
			r.Post("/v1/erase", nil, fmt.Sprintf(`{"messageId": %q}`, filepath.Base(byOperator))).OK()
			task := create("/all/msg/expunge-all-contents", "")
			rig.Await(t, "the task", func() bool { return r.Get("/api/v1/background-task/" + task).Object()["status"] == "finished" })

			// This one keeps its payload. Its endpoints are disabled first, so that no retry brings another response.
			answered := send("answered", kept)
			for _, e := range r.Get("/api/v1/app/answered/endpoint").Items("data") {
				r.Do("PATCH", fmt.Sprint("/api/v1/app/answered/endpoint/", e["id"]), asJSON, `{"disabled": true}`).OK()
				// The move of a dead letter leaves such a reply, until its caller's next script replaces it.
				reply := redisx.Encode(1, redisx.Encode(fmt.Sprint(filepath.Base(answered), ".", e["id"]), secret))
				require.NoError(t, r.App.Do(t.Context(), "SET", r.App.Key(fmt.Sprint("reply:", e["id"])), reply).Err())
			}
			for _, attempt := range r.Get("/api/v1/app/answered/attempt/msg/" + filepath.Base(answered)).Items("data") {
				r.Delete(fmt.Sprint(answered, "/attempt/", attempt["id"], "/content")).OK()
			}

			assert.Empty(t, documentsWithSecret(t, r))
			assert.Empty(t, filesWithSecret(t, filepath.Join(dir, "database")))
			rig.Await(t, "the old files to go", func() bool { return len(filesWithSecret(t, dir)) == 0 })
			for _, path := range []string{one, all, byOperator} {
				assert.Equal(t, map[string]any{"expired": true}, r.Get(path).Object()["payload"])
			}
			assert.Equal(t, map[string]any{"text": kept}, r.Get(answered).Object()["payload"])
		})
	}
}
