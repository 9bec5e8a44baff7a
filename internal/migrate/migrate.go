// Package migrate copies URL groups, queues and schedules from a QStash account
// to duepost. It only reads the source, and only adds to the target.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/duepost/duepost/internal/client"
)

// Kind is the sort of thing that an item is.
type Kind string

// The kinds, in the order they are copied: a schedule may need the other two.
const (
	Group    Kind = "group"
	Queue    Kind = "queue"
	Schedule Kind = "schedule"
)

// Outcome is what became of an item.
type Outcome string

// The outcomes. A dry run says WouldCopy in place of Copied.
const (
	Copied    Outcome = "copied"
	WouldCopy Outcome = "would copy"
	Exists    Outcome = "exists"
	NotCopied Outcome = "not copied"
)

// Result is the report on one item.
type Result struct {
	Kind    Kind    `json:"kind"`
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Note    string  `json:"note,omitempty"`
}

// item is something at the source, and the way to make it at the target.
type item struct {
	kind Kind
	name string
	note string // for when it is copied

	flaw   error  // why it cannot be copied, if that shows without trying
	group  string // a group that it needs
	exists func(ctx context.Context, name string) (bool, error)
	create func(ctx context.Context) error
}

// Migration is what a source held when it was read.
type Migration struct {
	target *client.Client
	items  []item
}

// Prepare reads the source, and changes nothing.
func Prepare(ctx context.Context, source, target *client.Client) (*Migration, error) {
	if source.Equal(target) {
		return nil, errors.New("the source and the target are the same: QSTASH_URL and QSTASH_TOKEN must be duepost's")
	}
	// QStash would ignore the request to store a schedule paused.
	if isDuepost, err := target.IsDuepost(ctx); err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	} else if !isDuepost {
		return nil, fmt.Errorf("the target, %s, is not duepost: check QSTASH_URL", target.URL())
	}

	m := &Migration{target: target}
	if err := collect(ctx, m, source.Groups, m.groupItem); err != nil {
		return nil, fmt.Errorf("read the source's URL groups: %w", err)
	}
	if err := collect(ctx, m, source.Queues, m.queueItem); err != nil {
		return nil, fmt.Errorf("read the source's queues: %w", err)
	}
	if err := collect(ctx, m, source.Schedules, m.scheduleItem); err != nil {
		return nil, fmt.Errorf("read the source's schedules: %w", err)
	}
	return m, nil
}

func collect[T any](ctx context.Context, m *Migration, list func(context.Context) ([]T, error), describe func(T) item) error {
	things, err := list(ctx)
	for _, thing := range things {
		m.items = append(m.items, describe(thing))
	}
	return err
}

// Size is the number of items.
func (m *Migration) Size() int { return len(m.items) }

// Run copies each item that the target lacks, and reports on every one. An item
// that is refused does not stop the others; a target that fails does.
func (m *Migration) Run(ctx context.Context, dryRun bool, report func(Result)) error {
	lacking := map[string]bool{} // the groups that were not copied
	for _, it := range m.items {
		if lacking[it.group] && it.flaw == nil {
			it.flaw = fmt.Errorf("its URL group %s was not copied", it.group)
		}
		outcome, note, err := it.copy(ctx, dryRun)
		if isItemsFault(err) {
			outcome, note = NotCopied, err.Error()
		} else if err != nil {
			return fmt.Errorf("stopped at %s %s, and it is safe to run again: %w", it.kind, it.name, err)
		}
		if it.kind == Group && outcome == NotCopied {
			lacking[it.name] = true
		}
		report(Result{Kind: it.kind, Name: it.name, Outcome: outcome, Note: note})
	}
	return nil
}

func (it item) copy(ctx context.Context, dryRun bool) (outcome Outcome, note string, err error) {
	switch exists, err := it.exists(ctx, it.name); {
	case exists || err != nil:
		return Exists, "left as it is", err
	case it.flaw != nil:
		return NotCopied, it.flaw.Error(), nil
	case dryRun:
		return WouldCopy, it.note, nil
	}
	// An interrupt must not leave half an item, which the next run would take for whole.
	return Copied, it.note, it.create(context.WithoutCancel(ctx))
}

func isItemsFault(err error) bool {
	status := client.Status(err)
	return client.IsRefusal(err) && status != http.StatusUnauthorized && status != http.StatusForbidden
}
