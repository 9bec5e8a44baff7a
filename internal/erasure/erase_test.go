package erasure_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/workflow"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

const (
	// secret fills whole groups of base64, so that a callback's quote of it can be sought.
	secret = "the-private-text"
	kept   = "the-text-of-another"
)

var spellings = []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))[:20]}

func holdsSecret(data []byte) bool {
	return bytes.Contains(data, []byte(spellings[0])) || bytes.Contains(data, []byte(spellings[1]))
}

// large is a body that becomes a blob, and that does not compress.
func large(text string) string {
	noise := make([]byte, 32<<10)
	_, _ = rand.Read(noise)
	return text + string(noise)
}

func private(more rig.Header) rig.Header {
	header := rig.Header{"Upstash-Label": "user-42", "Upstash-Forward-X-Name": secret, "Upstash-Retries": "0"}
	for name, value := range more {
		header[name] = value
	}
	return header
}

func awaitPhase(t *testing.T, r *rig.Rig, id string, phase message.Phase) {
	rig.Await(t, "the message to be "+string(phase), func() bool {
		m, err := queue.Get(t.Context(), r.App, id)
		return err == nil && m.Phase == phase
	})
}

func filesWithSecret(t *testing.T, dir string) (names []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // a rewrite may have removed it
		}
		if data, _ := os.ReadFile(path); holdsSecret(data) {
			names = append(names, filepath.Base(path))
		}
		return nil
	}))
	return names
}

func documentsWithSecret(t *testing.T, r *rig.Rig) (collections []string) {
	db := r.App.Database()
	if db == nil {
		return nil
	}
	usages, err := db.Usages(t.Context())
	require.NoError(t, err)
	for _, usage := range usages {
		if usage.App != r.App.DatabaseName() {
			continue
		}
		for doc, err := range r.App.Collection(usage.Name).Find(t.Context(), database.Search{}) {
			if require.NoError(t, err); holdsSecret(doc.Data) {
				collections = append(collections, usage.Name)
			}
		}
	}
	return collections
}

func TestALabelLeavesNothingInAnyFile(t *testing.T) {
	for name, url := range map[string]string{"with SQLite": "", "with no database": "none"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			r := rig.New(t, rig.Settings{"REDIS_URL": "", "DATA_DIR": dir, "DATABASE_URL": url})
			require.NoError(t, r.App.Do(t.Context(), "CONFIG", "SET", "rdbcompression", "no").Err())
			accepts, fails := rig.NewReceiver(t, rig.Answer(200, nil, secret)), rig.NewReceiver(t, rig.Answer(500, rig.Header{"X-Name": secret}, secret))
			holds, callbacks, others := rig.NewReceiver(t, rig.Hold(nil)), rig.NewReceiver(t), rig.NewReceiver(t, rig.Answer(500, nil, kept))

			other := r.Publish(others.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Failure-Callback": callbacks.URL}, large(kept))
			delivered := r.Publish(accepts.URL+"/"+secret, private(rig.Header{"Upstash-Callback": callbacks.URL}), large(secret))
			r.Publish(fails.URL, private(rig.Header{"Upstash-Failure-Callback": callbacks.URL}), secret)
			waiting := r.Publish(accepts.URL, private(rig.Header{"Upstash-Delay": "1h"}), large(secret))
			r.Publish(holds.URL, private(nil), secret)
			r.Post("/v2/trigger/"+fails.URL, private(nil), large(secret)).OK()
			r.Post("/v2/trigger/"+holds.URL, private(nil), secret).OK()
			awaitPhase(t, r, delivered, message.Delivered)
			r.Post("/v1/messages/"+delivered+"/resend", nil, "").OK()
			callbacks.Await(4)
			holds.Await(2)
			r.AwaitDeadLetters(3)
			if url == "" {
				rig.Await(t, "copies", func() bool {
					require.NoError(t, deadletters.MoveAll(t.Context(), r.App))
					found := strings.Join(documentsWithSecret(t, r), " ")
					return strings.Contains(found, "history") && strings.Contains(found, "dead-letters") && strings.Contains(found, "blobs")
				})
				require.Contains(t, strings.Join(filesWithSecret(t, dir), " "), "duepost.db")
			}
			require.Contains(t, strings.Join(filesWithSecret(t, dir), " "), ".aof")

			assert.Equal(t, rig.Object{"messages": 11.0, "runs": 2.0}, r.Post("/v1/erase", nil, `{"label": " user-42 "}`).Object())

			assert.Empty(t, documentsWithSecret(t, r))
			assert.Empty(t, filesWithSecret(t, filepath.Join(dir, "database")))
			rig.Await(t, "the store's rewrite", func() bool {
				info, err := r.App.Do(t.Context(), "INFO", "persistence").Text()
				return err == nil && strings.Contains(info, "aof_rewrite_in_progress:0") && strings.Contains(info, "aof_rewrite_scheduled:0")
			})
			rig.Await(t, "the old files to go", func() bool { return len(filesWithSecret(t, dir)) == 0 })

			assert.Empty(t, r.Get("/v2/logs?label=user-42").Items("logs"))
			assert.Empty(t, r.Get("/v2/logs?url="+accepts.URL).Items("logs"))
			runs, err := workflow.List(t.Context(), r.App, workflow.Query{Count: 10})
			require.NoError(t, err)
			assert.Empty(t, runs.Items)
			logs := r.Get("/v2/logs?messageId=" + waiting).Items("logs")
			assert.Equal(t, []any{"CANCELED", "CANCEL_REQUESTED", "CREATED"}, rig.Column(logs, "state"))
			assert.Equal(t, true, logs[0]["erased"])
			r.Post("/v1/messages/"+delivered+"/resend", nil, "").Refused(409, "erased")

			letter := r.AwaitDeadLetters(1)[0]
			assert.Equal(t, []any{other, kept}, []any{letter["messageId"], letter["responseBody"]})
			r.Post("/v2/dlq/retry/"+letter["dlqId"].(string), nil, "").OK()
			assert.Equal(t, others.Await(2)[0].Body, others.Await(2)[1].Body)
		})
	}
}

func TestAMessageIsErasedAndThoseThatShareItsBodyAreNot(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	r.Post("/v2/topics/g/endpoints", nil, fmt.Sprintf(`{"endpoints":[{"url":"%s/a"},{"url":"%[1]s/b"}]}`, receiver.URL)).OK()
	body := large(secret)
	ids := rig.Column(r.Post("/v2/publish/g", rig.Header{"Upstash-Delay": "1h"}, body).List(), "messageId")

	for range 2 { // a repeat must not release the body again
		assert.Equal(t, 1.0, r.Post("/v1/erase", nil, fmt.Sprintf(`{"messageId": %q}`, ids[0])).Object()["messages"])
	}
	for more := true; more; {
		var err error
		more, err = history.Trim(t.Context(), r.App, 0, 0)
		require.NoError(t, err)
	}

	r.Post(fmt.Sprint("/v1/messages/", ids[1], "/reschedule"), nil, `{"delay": "0s"}`).OK()
	assert.Equal(t, body, string(receiver.Next().Body))
}

func TestErasingUnderLoadLosesAndRepeatsNoOtherEvent(t *testing.T) {
	for name, settings := range map[string]rig.Settings{"with the database": {}, "with none": {"DATABASE_URL": "none"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const count = 300
			r, receiver, answers := rig.New(t, settings), rig.NewReceiver(t), rig.NewReceiver(t, rig.Answer(500, nil, secret))
			var load sync.WaitGroup
			load.Go(func() {
				for range count {
					r.Publish(receiver.URL, rig.Header{"Upstash-Label": "others"}, kept)
				}
			})
			for range 5 {
				r.Publish(answers.URL, private(nil), secret)
				answers.Next()
				assert.Equal(t, 1.0, r.Post("/v1/erase", nil, `{"label": "user-42"}`).Object()["messages"])
			}
			load.Wait()

			rig.Await(t, "deliveries", func() bool { return len(r.Get("/v2/logs?label=others&state=DELIVERED").Items("logs")) >= count })
			require.NoError(t, history.CopyAll(t.Context(), r.App))
			assert.Len(t, r.Get("/v2/logs?label=others").Items("logs"), 3*count)
			assert.Len(t, r.Get("/v2/logs?state=CREATED").Items("logs"), count+5)
			assert.False(t, holdsSecret(r.Get("/v2/logs").Body))
			assert.Empty(t, documentsWithSecret(t, r))
		})
	}
}

func TestTheNextCallFinishesAnErasureThatWasCutOff(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := r.Publish(rig.NewReceiver(t).URL, nil, secret)
	awaitPhase(t, r, id, message.Delivered)
	require.NoError(t, r.App.Do(t.Context(), "HSET", r.App.Key("erasing"), id, "message").Err())

	r.Post("/v1/erase", nil, `{"label": "any"}`).OK()

	m, err := queue.Get(t.Context(), r.App, id)
	require.NoError(t, err)
	assert.Equal(t, message.ErasedContent(), m.Content)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Post("/v1/erase", nil, `{}`).Refused(400, "either messageId or label")
	r.Post("/v1/erase", nil, `{"messageId": "m", "label": "l"}`).Refused(400, "either messageId or label")
	r.Post("/v1/erase", nil, `{"messageId": "msg_none"}`).Refused(404, "msg_none")

	require.NoError(t, r.App.Do(t.Context(), "SET", r.App.Key("lock:erasure"), "another", "PX", 60_000).Err())
	r.Post("/v1/erase", nil, `{"label": "l"}`).Refused(409, "another erasure")
}

func TestNothingIsCancelledWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"DATABASE_URL": "sqlite:" + filepath.Join(t.TempDir(), "duepost.db")})
	id := r.Publish("http://127.0.0.1:1/", rig.Header{"Upstash-Delay": "1h"}, secret)
	require.NoError(t, r.App.Database().Close())

	r.Post("/v1/erase", nil, fmt.Sprintf(`{"messageId": %q}`, id)).Refused(503, "the database")

	assert.Equal(t, secret, r.Get("/v2/messages/" + id).Object()["body"])
}
