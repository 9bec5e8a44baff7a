package store

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// stutter sends every script twice and returns the second reply, as the client
// does when it loses the first.
type stutter struct{}

func (stutter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (stutter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (stutter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if strings.HasPrefix(cmd.Name(), "eval") {
			if err := next(ctx, cmd); err != nil {
				return err
			}
		}
		return next(ctx, cmd)
	}
}

func TestAScriptSentTwiceTakesEffectOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.redis().AddHook(stutter{})
	ctx := t.Context()

	receipt := must(f.Publish(ctx, aDraft(withDedup("k"))))[0]
	assert.False(t, receipt.Deduplicated)
	claim := f.claimOne()
	assert.Equal(t, receipt.ID, claim.ID)

	assert.True(t, f.finish(claim, message.GiveUp))
	letters := must(f.DeadLetters(ctx, Query{Count: 10})).Items
	require.Len(t, letters, 1)
	assert.Equal(t, 1, must(f.DeleteDeadLetters(ctx, letters[0].ID)))

	assert.Equal(t, 1, must(f.Cancel(ctx, f.add(delayed(time.Hour)))))

	before := must(f.Keys(ctx)).JWT
	assert.Equal(t, before.Next, must(f.RotateKeys(ctx, JWTKeys)).JWT.Current)

	f.forgetHistory()
	f.requireNothingLeft()
}

func TestACallThatArrivesAfterItsSuccessorIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	rotate := func(number int) error {
		_, err := f.Conn().Run(t.Context(), f.Source(redisx.Script{Name: "rotate_keys"}), []string{f.Key("meta"), f.Key("never-set")}, redisx.Encode(map[string]string{"kind": "jwt", "next": "sig_new"}), "caller", number)
		return err
	}

	require.NoError(t, rotate(2))
	assert.ErrorContains(t, rotate(1), "STALE")
}
