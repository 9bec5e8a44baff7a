package queue_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestCopiesOfALargeBodyShareOneBlobUntilTheLastIsForgotten(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	body := bytes.Repeat([]byte{0xff, 0}, 50_000)
	must(queue.Publish(t.Context(), f.App, fixture.Draft(fixture.WithBody(body)), fixture.Draft(fixture.WithBody(body))))

	claims := f.ClaimAll()
	require.Len(t, claims, 2)
	require.Equal(t, claims[0].Blob, claims[1].Blob)

	f.End(claims[0], message.Succeeded)
	f.ForgetHistory()
	assert.Equal(t, body, must(queue.Body(t.Context(), f.App, &claims[1].Content)))

	f.End(claims[1], message.Succeeded)
	f.ForgetHistory()
	_, err := queue.Body(t.Context(), f.App, &claims[1].Content)
	assert.ErrorIs(t, err, redisx.ErrNotFound)
}

func TestADuplicatesLargeBodyTakesNoRoom(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)

	for range 3 {
		f.Add(fixture.WithBody(make([]byte, 100_000)), fixture.WithDedup("k"))
	}

	assert.Len(t, f.KeysLike("blob:*"), 1)
}

func TestARequestIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	bodyGone := func(d *message.Draft) { d.Body, d.Blob = nil, &message.Blob{ID: "gone"} }

	_, err := queue.Publish(t.Context(), f.App, fixture.Draft(), fixture.Draft(bodyGone))

	assert.ErrorIs(t, err, redisx.ErrUnavailable)
	f.RequireNothingLeft()
}

func TestAMessageIsCreatedWhenItsDelayBeginsHoweverLongTheScriptRuns(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)

	receipts := must(queue.Publish(t.Context(), f.App, slices.Repeat([]*message.Draft{fixture.Draft()}, 2000)...))

	stored := must(queue.Get(t.Context(), f.App, receipts[0].ID))
	assert.Equal(t, stored.NotBefore, stored.CreatedAt)
}

func TestNoMessageIsOverlookedAfterTheClockHasGoneBack(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	ahead := fmt.Sprint(must(f.Now(t.Context())).Add(time.Hour).UnixMilli(), "-0")
	for _, stream := range []string{f.Key("history"), f.Key("dead")} {
		must(f.Redis().XAdd(t.Context(), &redis.XAddArgs{Stream: stream, ID: ahead, Values: []string{"a", "b"}}).Result())
		must(f.Redis().XDel(t.Context(), stream, ahead).Result())
	}

	f.Add()
	f.End(f.ClaimOne(), message.GiveUp)
	f.Add(fixture.Delayed(time.Hour))

	exported := 0
	require.NoError(t, backup.ExportApp(t.Context(), f.App, func(item *backup.Item) error {
		if item.Message != nil {
			exported++
		}
		return nil
	}))
	assert.Equal(t, 2, exported)
	assert.Len(t, must(deadletters.List(t.Context(), f.App, queue.Query{Count: 2})).Items, 1)
	assert.Equal(t, 1, must(queue.CancelMatching(t.Context(), f.App, message.Filter{})))
}

func TestADeadLetterCanBeRetriedOnlyOnce(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Add()
	f.End(f.ClaimOne(), message.GiveUp)
	f.ForgetHistory()
	letter := must(deadletters.List(t.Context(), f.App, queue.Query{Count: 1})).Items[0]

	id := must(deadletters.RetryOne(t.Context(), fixture.Caller(f.App), letter.ID, deadletters.RetryOptions{}))
	_, err := deadletters.RetryOne(t.Context(), fixture.Caller(f.App), letter.ID, deadletters.RetryOptions{})

	assert.ErrorIs(t, err, redisx.ErrNotFound)
	assert.Equal(t, id, f.ClaimOne().ID)
}

func TestWhateverHappensEveryMessageEndsOnceAndLeavesNothing(t *testing.T) {
	t.Parallel()
	verdicts := rapid.SampledFrom([]message.Verdict{message.Succeeded, message.TryAgain, message.GiveUp, message.HandedBack})

	rapid.Check(t, func(r *rapid.T) {
		f := fixture.New(t)
		ctx := t.Context()
		var published []string
		var claims []queue.Claim
		ended := map[string]int{}
		pick := func() queue.Claim {
			if len(claims) == 0 {
				r.Skip("nothing has been claimed")
			}
			return rapid.SampledFrom(claims).Draw(r, "claim")
		}
		finish := func(claim queue.Claim, verdict message.Verdict) {
			before, _ := queue.Get(ctx, f.App, claim.ID)
			if f.End(claim, verdict) && before.Phase == message.InFlight && (verdict == message.Succeeded || verdict == message.GiveUp) {
				ended[claim.ID]++
			}
		}

		r.Repeat(map[string]func(*rapid.T){
			"publish": func(r *rapid.T) {
				body := make([]byte, rapid.SampledFrom([]int{0, 10, 10_000}).Draw(r, "size"))
				published = append(published, f.Add(fixture.WithBody(body), fixture.Delayed(rapid.SampledFrom([]time.Duration{0, 0, time.Hour}).Draw(r, "delay"))))
			},
			"claim":  func(*rapid.T) { claims = append(claims, f.ClaimAll()...) },
			"finish": func(r *rapid.T) { finish(pick(), verdicts.Draw(r, "verdict")) },
			"crash":  func(*rapid.T) { f.Expire(pick()); f.Reap() },
			"cancel": func(*rapid.T) { id := pick().ID; ended[id] += must(queue.Cancel(ctx, f.App, id)) },
			"trim":   func(*rapid.T) { f.ForgetHistory() },
		})

		for _, id := range published {
			ended[id] += must(queue.Cancel(ctx, f.App, id))
			require.Equal(r, 1, ended[id])
		}
		for _, claim := range claims {
			f.End(claim, message.HandedBack)
		}
		require.Empty(r, f.ClaimAll())
		for _, letter := range must(deadletters.List(ctx, f.App, queue.Query{Count: 1000})).Items {
			must(deadletters.Delete(ctx, fixture.Caller(f.App), letter.ID))
		}
		f.ForgetHistory()
		f.RequireNothingLeft()
	})
}
