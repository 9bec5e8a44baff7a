package console

import (
	"time"

	"github.com/duepost/duepost/internal/history"
)

// farBehind is many times the longest that history waits to be copied.
const farBehind = time.Minute

// reach is what a page says of how far back history goes.
type reach struct {
	history.Reach
	Retention time.Duration
	Database  *history.Database
}

// Reach returns nil if the store does not answer, which the page says in its own way.
func (p *page) Reach() *reach {
	r := &reach{Retention: p.console.Gate.HistoryRetention, Database: history.ReadDatabase(p.Ctx(), p.App.Store())}
	var err error
	if r.Reach, err = history.ReadReach(p.Ctx(), p.App, r.Retention, r.Database); err != nil {
		return nil
	}
	return r
}

// IsFarBehind reports whether copying to the database has stopped, or cannot keep up.
func (r *reach) IsFarBehind() bool {
	return !r.UncopiedSince.IsZero() && time.Since(r.UncopiedSince) > farBehind
}
