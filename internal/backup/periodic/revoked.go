package periodic

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/backup/location"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
)

const listingTimeout = time.Minute

// followRevocations tells the location of each revoked token, since the backups
// there still hold it, and the store that knows better may be lost.
func (r *Runner) followRevocations(ctx context.Context) {
	var listed []string
	isListed, hasWarned := false, false
	for wait := time.Duration(0); loop.Sleep(ctx, wait); {
		wait = loop.Poll
		revoked := admin.Of(r.Store).Revoked()
		if isListed && slices.Equal(revoked, listed) {
			continue
		}
		err := limits.WhileLocked(ctx, r.Store.Server(), "listing of revoked tokens", message.NewID(""), r.listRevoked)
		if isListed = err == nil; isListed {
			listed, hasWarned = revoked, false
		} else if wait = busyWait; !hasWarned && ctx.Err() == nil && !errors.Is(err, limits.ErrLocked) {
			r.Log.Warn("cannot list the revoked tokens beside the backups; trying again", "location", r.Location.String(), "error", err)
			hasWarned = true
		}
	}
}

// listRevoked adds to the location's list, which a new and empty store must not shorten.
func (r *Runner) listRevoked(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	before, err := location.ReadRevoked(ctx, r.Location)
	if err != nil {
		return err
	}
	if after := admin.Of(r.Store).Revoked(before...); !slices.Equal(after, before) {
		return location.WriteRevoked(ctx, r.Location, after)
	}
	return nil
}
