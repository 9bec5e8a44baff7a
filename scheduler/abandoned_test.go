package scheduler_test

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestARequestThatWasCommittedByANodeThatDiedIsDelivered(t *testing.T) {
	t.Parallel()
	r, receiver, ctx := rig.New(t), rig.NewReceiver(t), t.Context()
	drafts, _, err := queue.Prepare(ctx, r.App, []*message.Draft{fixture.Draft(fixture.To(receiver.URL))}, queue.RefuseWhenFull)
	require.NoError(t, err)
	page := map[string]any{"id": "left", "number": 1, "page": redisx.Encode(drafts), "is_last": true}
	require.NoError(t, r.App.RunRejectable(ctx, redisx.Script{Name: "stage_page"}, page, queue.Reasons))

	// Its publisher has been silent for long enough.
	require.NoError(t, redisx.Client(r.App.Conn()).ZAddXX(ctx, r.App.Key("staged"), redis.Z{Member: "left"}).Err())

	assert.Equal(t, drafts[0].ID, receiver.Next().Header.Get("Upstash-Message-Id"))
}
