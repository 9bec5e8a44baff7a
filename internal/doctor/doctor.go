// Package doctor examines a duepost from wherever it is run: the settings and
// stores that it finds there, and the server through its API.
package doctor

import (
	"context"
	"time"
)

// Options say how far the examination goes.
type Options struct {
	// To is a URL for the round trip. Empty leaves the choice to the doctor.
	To string
	// Timeout is how long the server's checks may take, and then the round trip.
	Timeout time.Duration
}

// Examine makes every check that it can, and says why it could not make the rest.
func Examine(ctx context.Context, options Options) Report {
	var r Report
	site := readSite(ctx, options.Timeout)
	site.noticeIfElsewhere(ctx, options.Timeout)
	r.add(site.findings...)
	stores := r.examineStore(ctx, site)
	r.examineCache(ctx, site, stores)
	r.examineProxy(ctx, site, options.Timeout)
	r.examineAlerts(site)
	r.examineServer(ctx, site, options)
	r.examineApps(ctx, site, options.Timeout)
	return r
}
