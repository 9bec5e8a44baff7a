package faults_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDamagedAOFIsRefusedAndItsSalvageDelivers(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		length, report string
		lost           int
	}{
		"flipped bit":    {"$90000", "repaired a flipped bit", 0},
		"garbled length": {"$77777", "damaged bytes", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			receiver, options := rig.NewReceiver(t), optionsFor(t, "")
			dataDir, salvaged := t.TempDir(), filepath.Join(t.TempDir(), "salvaged")
			options.Env["DATA_DIR"] = dataDir
			server := duepost.Serve(t, options)
			api := operate(t, server)
			api.Post("/v2/queues", nil, `{"queueName": "held", "parallelism": 1}`).OK()
			api.Post("/v2/queues/held/pause", nil, "").OK()
			var ids []string
			for _, body := range []string{strings.Repeat("x", 10_000), "second", "third", "fourth"} {
				ids = append(ids, api.enqueue("held", receiver.URL, body).Object()["messageId"].(string))
			}
			require.Zero(t, server.Stop())

			file := filepath.Join(dataDir, "store", "appendonlydir", "appendonly.aof.1.incr.aof")
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			at := bytes.Index(content, []byte("$10000\r\n"))
			require.Positive(t, at)
			copy(content[at:], test.length)
			require.NoError(t, os.WriteFile(file, content, 0o600))

			for _, command := range [][]string{{"serve"}, {"export", "backup"}} {
				refused := duepost.Run(t, options, command...)
				require.Equal(t, 1, refused.Wait())
				assert.Contains(t, refused.Log(), file+" is damaged at byte "+strconv.Itoa(at))
				assert.Contains(t, refused.Log(), "duepost salvage NEW_DIR")
			}
			salvage := duepost.Run(t, options, "salvage", salvaged)
			require.Zero(t, salvage.Wait())
			assert.Contains(t, salvage.Stdout(), test.report)
			after, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.Equal(t, content, after)

			options.Env["DATA_DIR"] = salvaged
			operate(t, duepost.Serve(t, options)).Post("/v2/queues/held/resume", nil, "").OK()
			for _, id := range ids[test.lost:] {
				assert.Equal(t, id, receiver.Next().Header.Get("Upstash-Message-Id"))
			}
		})
	}
}
