package backup_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

func TestAnExportHasEachLetterOnceWhileTheyMoveAndGo(t *testing.T) {
	t.Parallel()
	f, ctx, large := fixture.NewWithDatabase(t, testkit.SQLiteURL(t)), t.Context(), bytes.Repeat([]byte("x"), 100_000)
	f.AddMany(2 * redisx.ScriptLimit.Count)
	for _, claim := range f.ClaimAll() {
		f.End(claim, message.GiveUp)
	}
	retried, deletedBefore := addDeadLetter(f, fixture.WithBody(large)), addDeadLetter(f)
	require.NoError(t, deadletters.MoveAll(ctx, f.App))
	f.ForgetHistory()
	moving := addDeadLetter(f, fixture.WithBody(large))
	must(deadletters.Delete(ctx, fixture.Caller(f.App), deletedBefore.ID))

	restored := f.CopyOf(func() {
		must(deadletters.RetryOne(ctx, fixture.Caller(f.App), retried.ID, deadletters.RetryOptions{}))
		require.NoError(t, deadletters.MoveAll(ctx, f.App))
		f.ForgetHistory()
	})

	assert.EqualValues(t, 2*redisx.ScriptLimit.Count+2, restored.Backlog().DeadLetters)
	assert.Empty(t, restored.ClaimAll())
	for _, letter := range []*message.DeadLetter{retried, moving} {
		content := must(deadletters.Get(ctx, restored.App, letter.ID)).Message.Content
		assert.True(t, bytes.Equal(large, must(queue.Body(ctx, restored.App, &content))))
	}
}

func TestMoreLettersThanTheStoreHoldsImportTwiceWithoutDoubling(t *testing.T) {
	t.Parallel()
	const count = 600
	ctx, body, failed := t.Context(), bytes.Repeat([]byte("x"), 50_000), time.Now().UnixMilli()
	store := testkit.StartRedis(t, "--maxmemory", "16mb")
	f := fixture.OpenWithDatabase(t, store.URL(), testkit.SQLiteURL(t), "app", signing.Keys{})
	ids := make([]string, count)
	for i := range ids {
		ids[i] = message.NewMessageID()
	}
	items := func(yield func(*backup.Item, error) bool) {
		for i, id := range ids {
			content := fixture.Draft().Content
			content.Body, content.Blob = nil, &message.Blob{ID: ids[i%(count-1)], Size: len(body)} // the last shares the first's
			letter := &queue.DeadLetterItem{ID: fmt.Sprint(failed, "-", i), Response: message.Response{Status: 500}}
			if i < count-1 && !yield(&backup.Item{Blob: &queue.BlobItem{ID: id, Body: body}}, nil) {
				return
			}
			if !yield(&backup.Item{Message: &queue.Item{ID: id, Content: content, Created: failed, Due: failed, DeadLetter: letter}}, nil) {
				return
			}
		}
	}

	require.NoError(t, backup.ImportApp(ctx, f.App, items))
	require.NoError(t, deadletters.MoveAll(ctx, f.App))
	f.ForgetHistory()
	for more := true; more; {
		more = must(f.Collection("history").Expire(ctx, time.Now().Add(time.Hour), 0))
	}
	assert.False(t, must(backup.IsEmpty(ctx, f.App)))
	require.NoError(t, backup.ImportApp(ctx, f.App, items))

	assert.EqualValues(t, count, f.Backlog().DeadLetters)
	last := must(deadletters.Get(ctx, f.App, fmt.Sprint(failed, "-", count-1))).Message
	assert.True(t, bytes.Equal(body, must(queue.Body(ctx, f.App, &last.Content))))
}
