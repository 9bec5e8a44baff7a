package store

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

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

func TestCopiesOfALargeBodyShareOneBlobUntilTheLastIsForgotten(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	body := bytes.Repeat([]byte{0xff, 0}, 50_000)
	must(f.Publish(t.Context(), aDraft(withBody(body)), aDraft(withBody(body))))

	claims := f.claimAll()
	require.Len(t, claims, 2)
	require.Equal(t, claims[0].Blob, claims[1].Blob)

	f.finish(claims[0], message.Succeeded)
	f.forgetHistory()
	assert.Equal(t, body, must(f.Body(t.Context(), &claims[1].Content)))

	f.finish(claims[1], message.Succeeded)
	f.forgetHistory()
	_, err := f.Body(t.Context(), &claims[1].Content)
	assert.ErrorIs(t, err, redisx.ErrNotFound)
}

func TestADuplicatesLargeBodyTakesNoRoom(t *testing.T) {
	t.Parallel()
	f := newFixture(t)

	for range 3 {
		f.add(withBody(make([]byte, 100_000)), withDedup("k"))
	}

	assert.Len(t, f.keys("blob:*"), 1)
}

func TestARequestIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	bodyGone := func(d *message.Draft) { d.Body, d.Blob = nil, &message.Blob{ID: "gone"} }

	_, err := f.Publish(t.Context(), aDraft(), aDraft(bodyGone))

	assert.ErrorIs(t, err, redisx.ErrUnavailable)
	f.requireNothingLeft()
}

func TestAMessageIsCreatedWhenItsDelayBeginsHoweverLongTheScriptRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)

	receipts := must(f.Publish(t.Context(), slices.Repeat([]*message.Draft{aDraft()}, 2000)...))

	stored := must(f.Message(t.Context(), receipts[0].ID))
	assert.Equal(t, stored.NotBefore, stored.CreatedAt)
}

func TestNoMessageIsOverlookedAfterTheClockHasGoneBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ahead := fmt.Sprint(must(f.Now(t.Context())).Add(time.Hour).UnixMilli(), "-0")
	for _, stream := range []string{f.Key("history"), f.Key("dead")} {
		must(f.redis().XAdd(t.Context(), &redis.XAddArgs{Stream: stream, ID: ahead, Values: []string{"a", "b"}}).Result())
		must(f.redis().XDel(t.Context(), stream, ahead).Result())
	}

	f.add()
	f.finish(f.claimOne(), message.GiveUp)
	f.add(delayed(time.Hour))

	exported := 0
	require.NoError(t, f.Export(t.Context(), func(item *Item) error {
		if item.Message != nil {
			exported++
		}
		return nil
	}))
	assert.Equal(t, 2, exported)
	assert.Len(t, must(f.DeadLetters(t.Context(), Query{Count: 2})).Items, 1)
	assert.Equal(t, 1, must(f.CancelMatching(t.Context(), message.Filter{})))
}

func TestADeadLetterCanBeRetriedOnlyOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add()
	f.finish(f.claimOne(), message.GiveUp)
	f.forgetHistory()
	letter := must(f.DeadLetters(t.Context(), Query{Count: 1})).Items[0]

	receipt := must(f.RetryDeadLetter(t.Context(), letter, aDraft()))
	_, err := f.RetryDeadLetter(t.Context(), letter, aDraft())

	assert.ErrorIs(t, err, redisx.ErrNotFound)
	assert.Equal(t, receipt.ID, f.claimOne().ID)
}

func TestWhateverHappensEveryMessageEndsOnceAndLeavesNothing(t *testing.T) {
	t.Parallel()
	verdicts := rapid.SampledFrom([]message.Verdict{message.Succeeded, message.TryAgain, message.GiveUp, message.HandedBack})

	rapid.Check(t, func(r *rapid.T) {
		f := newFixture(t)
		ctx := t.Context()
		var published []string
		var claims []Claim
		ended := map[string]int{}
		pick := func() Claim {
			if len(claims) == 0 {
				r.Skip("nothing has been claimed")
			}
			return rapid.SampledFrom(claims).Draw(r, "claim")
		}
		finish := func(claim Claim, verdict message.Verdict) {
			before, _ := f.Message(ctx, claim.ID)
			if f.finish(claim, verdict) && before.Phase == message.InFlight && (verdict == message.Succeeded || verdict == message.GiveUp) {
				ended[claim.ID]++
			}
		}

		r.Repeat(map[string]func(*rapid.T){
			"publish": func(r *rapid.T) {
				body := make([]byte, rapid.SampledFrom([]int{0, 10, 10_000}).Draw(r, "size"))
				published = append(published, f.add(withBody(body), delayed(rapid.SampledFrom([]time.Duration{0, 0, time.Hour}).Draw(r, "delay"))))
			},
			"claim":  func(*rapid.T) { claims = append(claims, f.claimAll()...) },
			"finish": func(r *rapid.T) { finish(pick(), verdicts.Draw(r, "verdict")) },
			"crash":  func(*rapid.T) { f.expire(pick()); f.reap() },
			"cancel": func(*rapid.T) { id := pick().ID; ended[id] += must(f.Cancel(ctx, id)) },
			"trim":   func(*rapid.T) { f.forgetHistory() },
		})

		for _, id := range published {
			ended[id] += must(f.Cancel(ctx, id))
			require.Equal(r, 1, ended[id])
		}
		for _, claim := range claims {
			f.finish(claim, message.HandedBack)
		}
		require.Empty(r, f.claimAll())
		for _, letter := range must(f.DeadLetters(ctx, Query{Count: 1000})).Items {
			must(f.DeleteDeadLetters(ctx, letter.ID))
		}
		f.forgetHistory()
		f.requireNothingLeft()
	})
}
