package store

import (
	"context"
	"math"
	"time"
)

// Never is the wait until something that is not going to happen.
const Never = time.Duration(math.MaxInt64)

// timersPerScript is larger than scriptLimit because only ids are moved.
const timersPerScript = 500

// PromoteTimers makes a page of due messages ready, and returns the wait until
// the next one is due.
func (a *App) PromoteTimers(ctx context.Context) (time.Duration, error) {
	var milliseconds *int64
	if err := a.run(ctx, promoteScript, timersPerScript, &milliseconds); err != nil || milliseconds == nil {
		return Never, err
	}
	return time.Duration(*milliseconds) * time.Millisecond, nil
}
