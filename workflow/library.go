package workflow

import (
	"embed"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles, Constants: map[string]int{"MAX_RUN_BYTES": MaxRunBytes}}

var (
	advanceRunsScript   = redisx.Script{Name: "advance_runs", Confirmed: true}
	restoreRunScript    = redisx.Script{Name: "restore_run", Confirmed: true}
	eraseRunScript      = redisx.Script{Name: "erase_run", Confirmed: true}
	runsToMoveScript    = redisx.Script{Name: "runs_to_move"}
	dropMovedRunsScript = redisx.Script{Name: "drop_moved_runs"}
	endRunsScript       = redisx.Script{Name: "end_runs"}
)

// ErrRunEnded means that no live workflow run has the id.
var ErrRunEnded = errors.New("the workflow run has ended, or never began")

var errBodyMissing = fmt.Errorf("%w: body-missing", redisx.ErrUnavailable)

var reasons = redisx.Reasons{
	deadletters.ReadAgain: errReadAgain,
	"body-missing":        errBodyMissing,
	"not-waiting":         queue.ErrNotWaiting,
	"run-ended":           ErrRunEnded,
	"run-id-in-use":       fmt.Errorf("%w: the run to invoke has the id of one that is still running", redisx.ErrLimit),
	"history-full":        fmt.Errorf("%w: a workflow run's history may hold %d bytes", redisx.ErrLimit, MaxRunBytes),
	"no-space-for-events": fmt.Errorf("%w: an event is kept only while the run's history is under half of its %d bytes", redisx.ErrLimit, MaxRunBytes),
	"too-many-events":     fmt.Errorf("%w: a workflow run may have %d events kept for it", redisx.ErrLimit, MaxKeptEvents),
}
