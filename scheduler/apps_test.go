package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

func TestAppsAreAddedAndRemovedWhileANodeRuns(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	store, late := r.App.Store(), fixture.New(t)
	add := func() { require.NoError(t, store.Add(t.Context(), map[string]apps.Keys{late.Name(): {}})) }
	send := func(body string) {
		late.Add(fixture.To(receiver.URL), fixture.WithBody([]byte(body)), fixture.Delayed(time.Millisecond))
	}

	send("before it was added")
	add()
	assert.Equal(t, "before it was added", string(receiver.Next().Body))

	store.Remove(t.Context(), late.Name())
	assert.Nil(t, store.App(late.Name()))
	send("while it was removed")
	r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "2s"}, "another app's")
	assert.Equal(t, "another app's", string(receiver.Next().Body))

	add()
	assert.Equal(t, "while it was removed", string(receiver.Next().Body))
}

func TestADeadWorkersLeaseIsAnnouncedAndTakenBackAmongIdleApps(t *testing.T) {
	t.Parallel()
	url, receiver := testkit.StartRedis(t).URL(), rig.NewReceiver(t)
	dead := fixture.Open(t, url, "last", signing.Keys{})
	notices := dead.Redis().Subscribe(t.Context(), dead.Key("notices"))
	defer notices.Close()
	_, err := notices.Receive(t.Context())
	require.NoError(t, err)

	batches := queue.InboxOf(dead.Store()).Open(fixture.Unlimited.Max, budget.New(fixture.Unlimited.Max.Bytes))
	id := dead.Add(fixture.To(receiver.URL))
	dead.Expire((<-batches).Claims[0])
	notice, err := notices.ReceiveTimeout(t.Context(), rig.Patience)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(notice), "lease")

	all := map[string]apps.Keys{dead.Name(): {}}
	for i := range 600 {
		all[fmt.Sprint("idle-", i)] = apps.Keys{}
	}
	require.NoError(t, rig.New(t, rig.Settings{"REDIS_URL": url}).App.Store().Add(t.Context(), all))

	assert.Equal(t, id, receiver.Next().Header.Get("Upstash-Message-Id"))
}
