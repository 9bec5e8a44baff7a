// Package apply makes an app's configuration what a file declares, through the subjects' own operations.
package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/sources"
)

// writesAtOnce lets the store put many changes on its disk together.
const writesAtOnce = 64

// Options reads and writes publish options. It belongs to the API, in whose form they are stored.
type Options struct {
	Schedule, Route sources.OptionReader
	// Defaults is the reader of a group's new defaults, and takes its stored ones in place of a group's.
	Defaults sources.OptionReader
	// Own returns the options that make a draft, without those that it would have anyway.
	Own func(d *message.Draft, defaults http.Header) http.Header
}

// Mistakes is the refusal of a file, of which nothing was applied.
type Mistakes []manifest.Mistake

func (m Mistakes) Error() string {
	return fmt.Sprintf("nothing was changed, as the file has mistakes (%d)", len(m))
}

// kind is one section of a file.
type kind struct {
	section, noun string
	nameKey       string
	limit         int
	declared      []declaration
	load          func(context.Context) (map[string]*thing, error)
	remove        func(ctx context.Context, name string) error
}

// declaration is one entry of a file.
type declaration struct {
	name  string
	entry any
	// check reports the entry's mistakes without reading the store. If there are none, it returns
	// the entry as it would be described once stored, and what stores it.
	check func(r *report) (stored any, put step)
}

type step func(context.Context) error

// thing is something that the app has.
type thing struct {
	created time.Time
	// describe returns it as an entry, with its secrets and their paths. The entry is nil if it is damaged.
	describe func(context.Context) (entry any, secrets []string, err error)
	// uses are the record keys of the groups and queues that it delivers to.
	uses []string
	// messages is how many would be lost with it.
	messages int
}

func described(entry any, secrets ...string) func(context.Context) (any, []string, error) {
	return func(context.Context) (any, []string, error) { return entry, secrets, nil }
}

// app is the caller's app during one apply.
type app struct {
	*apps.Caller
	options Options
	// groups are as they will be, once the file's have been checked.
	groups groups.Planned
}

// kinds are in the order in which they are made, as the later ones refer to the earlier.
func (a *app) kinds(file *manifest.File) []*kind {
	return []*kind{
		a.queueKind(file.Queues), a.groupKind(file.Groups), a.scheduleKind(file.Schedules),
		a.sourceKind(file.Sources), a.alertKind(file.Alerts), a.eventTypeKind(file.EventTypes),
	}
}

// Apply checks all of a file, and then makes the changes that it returns. It is not one
// transaction, but each step is whole, and applying the file again takes the steps that are left.
func Apply(ctx context.Context, caller *apps.Caller, request *manifest.Request, options Options) (*manifest.Plan, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return nil, err
	}
	p := newPlanner(&app{Caller: caller, options: options}, request)
	if request.DryRun {
		return &p.plan, p.make(ctx)
	}
	err := limits.WhileLocked(ctx, caller.App, "apply", message.NewID(""), func(ctx context.Context) error {
		if err := p.make(ctx); err != nil {
			return err
		}
		return p.carryOut(ctx)
	})
	if errors.Is(err, limits.ErrLocked) {
		err = apps.Errorf(apps.Conflict, "%v", err)
	}
	return &p.plan, err
}

func (p *planner) carryOut(ctx context.Context) error {
	// First, so that whatever is made has an owner even if this is cut off.
	if err := saveRecords(ctx, p.App, p.claims); err != nil {
		return err
	}
	for _, steps := range p.stages {
		running, ctx := errgroup.WithContext(ctx)
		running.SetLimit(writesAtOnce)
		for _, step := range steps {
			running.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				// One step's failure must not leave the others in doubt.
				return step(context.WithoutCancel(ctx))
			})
		}
		if err := running.Wait(); err != nil {
			return err
		}
	}
	if err := p.dateClaims(ctx); err != nil {
		return err
	}
	return deleteRecords(ctx, p.App, p.released)
}

// dateClaims ties the records of what has just been made to those very things.
func (p *planner) dateClaims(ctx context.Context) error {
	var dated []*Record
	for _, k := range p.kinds(&manifest.File{}) {
		var things map[string]*thing
		for _, record := range p.claims {
			if record.Section != k.section || record.Created != 0 {
				continue
			}
			if things == nil {
				var err error
				if things, err = k.load(ctx); err != nil {
					return err
				}
			}
			if t := things[record.Name]; t != nil {
				record.Created, dated = t.created.UnixMilli(), append(dated, record)
			}
		}
	}
	return saveRecords(ctx, p.App, dated)
}
