package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// ExportStartLock names the lock that keeps big requests from being committed, so that
// an export can choose a moment at which none is stored in part.
const ExportStartLock = "export-start"

const exportStartPoll = 10 * time.Millisecond

// pageLimit is the most that one script stores of a request. A bigger request is staged,
// as lua/lib/staging.lua describes.
var pageLimit = batch.Size{Count: 256, Bytes: 512 << 10}

var (
	stagePageScript  = redisx.Script{Name: "stage_page"}
	acceptPageScript = redisx.Script{Name: "accept_page"}
	settlePageScript = redisx.Script{Name: "settle_page"}
)

var errPageDamaged = fmt.Errorf("%w: a page of a big request cannot be read, and its messages are left out", redisx.ErrDamaged)

type stagedPage struct {
	ID     string `msgpack:"id"`
	Number int    `msgpack:"number"`
	Page   string `msgpack:"page,omitempty"`
	IsLast bool   `msgpack:"is_last"`
}

// run waits for the replicas only after the last page, since they get writes in order.
func (p stagedPage) run(ctx context.Context, app *apps.App, s redisx.Script, result any) error {
	s.Confirmed = p.IsLast
	return app.RunScript(ctx, s, p, result)
}

func inPages(drafts []EncodedDraft) (pages [][]EncodedDraft) {
	first, bytes := 0, 0
	for i := range drafts {
		size := len(drafts[i].Record)
		if i > first && (i-first == pageLimit.Count || bytes+size > pageLimit.Bytes) {
			pages, first, bytes = append(pages, drafts[first:i]), i, 0
		}
		bytes += size
	}
	return append(pages, drafts[first:])
}

// publishInPages takes no turn in the group commit, so the app's other publishers pass
// between its pages. It answers once all are accepted, so later requests come after it.
func publishInPages(ctx context.Context, app *apps.App, pages [][]EncodedDraft) (ids []string, err error) {
	ctx = context.WithoutCancel(ctx) // what it left half done would wait for the scheduler
	id := message.NewID("")
	for i, drafts := range pages {
		if err := stage(ctx, app, stagedPage{id, i + 1, redisx.Encode(drafts), i+1 == len(pages)}); err != nil {
			return nil, err
		}
	}
	for i := range pages {
		var result publishResult
		if err := (stagedPage{ID: id, Number: i + 1, IsLast: i+1 == len(pages)}).run(ctx, app, acceptPageScript, &result); err != nil {
			return nil, err
		}
		if result.Rejection == "page-damaged" {
			app.ReportDamage(errPageDamaged)
			return nil, errPageDamaged
		} else if err := Reasons.Err(result.Rejection); err != nil {
			return nil, err
		}
		ids = append(ids, result.IDs...)
	}
	return ids, nil
}

// stage discards the whole request if the page is refused.
func stage(ctx context.Context, app *apps.App, page stagedPage) error {
	for deadline := time.Now().Add(redisx.CallTimeout); ; time.Sleep(exportStartPoll) {
		var rejection redisx.Rejection
		err := page.run(ctx, app, stagePageScript, &rejection)
		switch {
		case rejection == "export-starting" && time.Now().Before(deadline):
			continue
		case rejection != "":
			err = Reasons.Err(rejection)
		case !errors.Is(err, redisx.ErrFull):
			return err
		}
		_ = settle(ctx, app, page.ID, false) // or else the scheduler does
		return err
	}
}

// settle accepts what is left of a committed request, and discards any other unless told not to.
func settle(ctx context.Context, app *apps.App, id string, onlyCommitted bool) error {
	for {
		var result struct {
			More      bool `msgpack:"more"`
			IsDamaged bool `msgpack:"is_damaged"`
		}
		err := app.RunScript(ctx, settlePageScript, map[string]any{"id": id, "only_committed": onlyCommitted}, &result)
		if result.IsDamaged {
			app.ReportDamage(errPageDamaged)
		}
		if err != nil || !result.More {
			return err
		}
	}
}

// SettleAbandoned completes or discards one big request whose publisher has gone
// silent, and reports whether there was one. One that is damaged holds up no other.
func SettleAbandoned(ctx context.Context, app *apps.App) (more bool, err error) {
	now, err := app.Now(ctx)
	if err != nil {
		return false, err
	}
	ids, err := app.Do(ctx, "ZRANGE", app.Key("staged"), "-inf", now.UnixMilli(), "BYSCORE").Strings()
	for _, id := range ids {
		if err = settle(ctx, app, id, false); !errors.Is(err, redisx.ErrDamaged) {
			return true, err
		}
	}
	return false, err
}

// CompleteCommitted accepts the rest of every big request that has been committed,
// apart from any that is damaged.
func CompleteCommitted(ctx context.Context, app *apps.App) error {
	ids, err := app.Do(ctx, "ZRANGE", app.Key("staged"), 0, -1).Strings()
	for _, id := range ids {
		if err := settle(ctx, app, id, true); err != nil && !errors.Is(err, redisx.ErrDamaged) {
			return err
		}
	}
	return err
}
