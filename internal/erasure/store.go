package erasure

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// copyLifetime is how long a stream's copy outlives a node that has died.
	copyLifetime    = time.Minute
	maxRewriteTries = 5
)

var (
	idInText         = regexp.MustCompile(`msg_[0-9a-z]{24}`)
	deliveryIDInText = regexp.MustCompile(`msg_\w+\.[\w.]+`)
)

// eraseInStore erases the messages that are listed, which have all ended.
func eraseInStore(ctx context.Context, app *apps.App, listed list) error {
	streams := append(listed.of(aStream), "history")
	if len(listed.of(aDeadMessage)) > 0 {
		streams = append(streams, deadletters.Ordinary.Stream())
	}
	for _, stream := range streams {
		if err := rewrite(ctx, app, stream); err != nil {
			return err
		}
	}
	for ids := range slices.Chunk(listed.messages(), redisx.ScriptLimit.Count) {
		if err := eraseRecords(ctx, app, ids); err != nil {
			return err
		}
	}
	return eraseReplies(ctx, app, listed)
}

func eraseRecords(ctx context.Context, app *apps.App, ids []string) error {
	held, err := queue.GetHeld(ctx, app, ids...)
	if err != nil || len(held) == 0 {
		return err
	}
	records := map[string]string{}
	for id, m := range held {
		records[id] = queue.NewRecord(&message.Draft{Content: m.Erased()})
	}
	return app.RunScript(ctx, eraseRecordsScript, map[string]any{"ids": slices.Collect(maps.Keys(held)), "records": records}, nil)
}

// rewrite replaces a stream by a copy that has nothing of the listed messages' content.
func rewrite(ctx context.Context, app *apps.App, stream string) error {
	for range maxRewriteTries {
		if swapped, err := tryRewrite(ctx, app, stream); swapped || err != nil {
			return err
		}
	}
	return apps.Errorf(apps.Conflict, "dead letters are being deleted or retried too often for the erasure to finish: repeat it when that is over")
}

func tryRewrite(ctx context.Context, app *apps.App, stream string) (swapped bool, err error) {
	name := listName + ":" + rand.Text()
	input := map[string]any{"stream": stream, "copy": name, "erased": listName, "after": "", "lifetime": copyLifetime.Milliseconds()}
	for {
		var step struct {
			After   string `msgpack:"after"`
			Swapped bool   `msgpack:"swapped"`
		}
		if err := app.RunScript(ctx, rewriteStreamScript, input, &step); err != nil {
			return false, errors.Join(err, app.Do(ctx, "UNLINK", app.Key(name)).Err()) // which may have filled the store
		}
		if input["after"] = step.After; step.After == "" {
			return step.Swapped, nil
		}
	}
}

// eraseReplies empties the kept replies of the scripts that claimed the messages, or read their dead letters.
func eraseReplies(ctx context.Context, app *apps.App, listed list) error {
	answered := listed.answered()
	isErased := func(id string) bool { return listed.has(id) || slices.Contains(answered, id) }
	return app.ScanKeys(ctx, "reply:*", func(keys []string) error {
		for _, key := range keys {
			kept, err := app.Do(ctx, "GET", key).Text()
			var number int64
			ids := append(idInText.FindAllString(kept, -1), deliveryIDInText.FindAllString(kept, -1)...)
			if err == nil && slices.ContainsFunc(ids, isErased) && redisx.Decode(kept, &number) == nil {
				err = app.RunScript(ctx, eraseReplyScript, map[string]any{"key": key, "number": number}, nil)
			}
			if err != nil && !errors.Is(err, redisx.ErrNotFound) {
				return err
			}
		}
		return nil
	})
}
