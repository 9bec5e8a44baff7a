package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestAScriptSentTwiceTakesEffectOnce(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Redis().AddHook(fixture.SendTwice{})
	ctx := t.Context()

	receipt := must(queue.Publish(ctx, f.App, fixture.Draft(fixture.WithDedup("k"))))[0]
	assert.False(t, receipt.Deduplicated)
	claim := f.ClaimOne()
	assert.Equal(t, receipt.ID, claim.ID)

	assert.True(t, f.End(claim, message.GiveUp))
	letters := must(deadletters.List(ctx, f.App, queue.Query{Count: 10})).Items
	require.Len(t, letters, 1)
	assert.Equal(t, 1, must(deadletters.Delete(ctx, fixture.Caller(f.App), letters[0].ID)))

	assert.Equal(t, 1, must(queue.Cancel(ctx, f.App, f.Add(fixture.Delayed(time.Hour)))))

	before := must(f.Keys(ctx)).JWT
	assert.Equal(t, before.Next, must(f.RotateKeys(ctx)).JWT.Current)

	f.ForgetHistory()
	f.RequireNothingLeft()
}

func TestACallThatArrivesAfterItsSuccessorIsRefused(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	rotate := func(number int) error {
		_, err := f.Conn().Run(t.Context(), f.Source(redisx.Script{Name: "rotate_keys"}), []string{f.Key("meta"), f.Key("never-set")}, redisx.Encode(map[string]string{"next": "sig_new"}), "caller", number)
		return err
	}

	require.NoError(t, rotate(2))
	assert.ErrorContains(t, rotate(1), "STALE")
}
