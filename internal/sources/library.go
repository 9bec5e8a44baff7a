// Package sources receives webhooks from providers: it verifies each event, and stores a
// message for every route that the event matches.
package sources

import (
	"embed"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

// Limits on an app's sources.
const (
	MaxSources     = 1000
	MaxRoutes      = 50  // of one source
	MaxPatterns    = 500 // in one route's events
	MaxProblems    = 20  // that are kept of a source's refusals, and as many of its routes' errors
	maxSourceBytes = 256 << 10
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{"MAX_SOURCES": MaxSources, "MAX_SOURCE_PROBLEMS": MaxProblems}}

var (
	swapSourceScript    = redisx.Script{Name: "swap_source", Confirmed: true}
	receiveEventsScript = redisx.Script{Name: "receive_events", Confirmed: true}
	noteRefusalsScript  = redisx.Script{Name: "note_refusals"}
)

var errRate = errors.New("the source has passed its rate limit")

var reasons = redisx.Reasons{"too-many-sources": fmt.Errorf("%w: an app may have %d sources", redisx.ErrLimit, MaxSources)}
