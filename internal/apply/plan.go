package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

// planner compares a file with the app, and writes nothing.
type planner struct {
	*app
	request *manifest.Request
	owner   string
	records map[string]Record
	// secrets are the paths that came from the environment, by entry.
	secrets map[string][]string
	// users names, for the record key of each group or queue, something that will still deliver to it.
	users map[string]string

	plan     manifest.Plan
	mistakes Mistakes
	claims   []*Record
	released []string // keys of records
	// stages run in turn, and the steps of each at once.
	stages [][]step
}

func newPlanner(a *app, request *manifest.Request) *planner {
	p := &planner{
		app: a, request: request, owner: strings.TrimSpace(request.File.Name),
		secrets: map[string][]string{}, users: map[string]string{}, plan: manifest.Plan{Changes: []manifest.Change{}},
	}
	for _, path := range request.Secrets {
		entry, rest := manifest.EntryOf(path)
		p.secrets[entry] = append(p.secrets[entry], rest)
	}
	return p
}

func (p *planner) refuse(path, format string, args ...any) {
	p.mistakes = append(p.mistakes, manifest.Mistake{Path: path, Reason: fmt.Sprintf(format, args...)})
}

func (p *planner) make(ctx context.Context) (err error) {
	if err := message.CheckName(p.owner); p.owner != "" && err != nil {
		p.refuse("name", "the name %v", err)
	} else if p.owner == "" && (p.request.Prune || p.request.TakeOver) {
		p.refuse("", `pruning and taking over need a name, which owns what the file declares: add a line such as "name: shop"`)
	}
	if p.records, err = readRecords(ctx, p.App); err != nil {
		return err
	}

	kinds := p.kinds(&p.request.File)
	undeclared := make([]map[string]*thing, len(kinds))
	for i, k := range kinds {
		if undeclared[i], err = p.planKind(ctx, k); err != nil {
			return err
		}
	}
	for i, k := range slices.Backward(kinds) {
		p.planPruning(k, undeclared[i])
	}

	if len(p.mistakes) > 0 {
		return p.mistakes
	}
	if slices.ContainsFunc(p.plan.Changes, func(c manifest.Change) bool { return c.Kind == eventTypeNoun }) {
		return p.Require(auth.Webhooks)
	}
	return nil
}

// planKind plans one section, and returns the things of its kind that the file lacks.
func (p *planner) planKind(ctx context.Context, k *kind) (undeclared map[string]*thing, _ error) {
	things, err := k.load(ctx)
	if err != nil {
		return nil, err
	}
	p.stages = append(p.stages, nil)
	undeclared, seen := maps.Clone(things), map[string]bool{}
	for i, d := range k.declared {
		path := manifest.Join(k.section, strconv.Itoa(i))
		r := &report{planner: p, entry: path, secrets: p.secrets[path]}
		switch {
		case d.name == "":
			r.addf("", "each of the %s needs its %s", k.section, k.nameKey)
		case seen[d.name]:
			r.addf(k.nameKey, "%s %.60s is declared twice", k.noun, d.name)
		default:
			seen[d.name] = true
			delete(undeclared, d.name)
			if err := p.planEntry(ctx, k, d, things[d.name], r); err != nil {
				return nil, err
			}
		}
	}
	if total := len(seen) + len(undeclared); total > max(k.limit, len(things)) {
		p.refuse(k.section, "the app would have %d %s, and may have %d", total, k.section, k.limit)
	}
	for key, record := range p.records {
		if record.Section == k.section && things[record.Name] == nil && !seen[record.Name] {
			p.released = append(p.released, key)
		}
	}
	return undeclared, nil
}

func (p *planner) planEntry(ctx context.Context, k *kind, d declaration, t *thing, r *report) error {
	record := p.records[recordKey(k.section, d.name)]
	var current, shown map[string]string
	if t != nil {
		entry, secrets, err := t.describe(ctx)
		if err != nil {
			return err
		}
		current = manifest.Values(entry)
		mask(entry, slices.Concat(secrets, record.Secrets))
		shown = manifest.Values(entry)
	}
	unmask(d.entry, current, shown, r)

	change := manifest.Change{Kind: k.noun, Name: d.name}
	var put step
	declared := manifest.Values(d.entry)
	// What is as it is stored is not judged again: today's rules may be stricter than those that took it.
	if !r.failed && !maps.Equal(declared, current) {
		var stored any
		if stored, put = d.check(r); !r.failed {
			change.Fields = differences(current, manifest.Values(stored))
		}
	}
	p.noteUses(k.noun+" "+d.name, usesIn(declared))

	owner := record.ownerOf(t)
	switch {
	case owner != "" && owner != p.owner && !p.request.TakeOver && (p.owner != "" || len(change.Fields) > 0):
		r.addf(k.nameKey, "%s %s belongs to the file named %s: remove it here, or move it to this file with --take-over", k.noun, d.name, owner)
	case r.failed:
	case t == nil:
		change.Action, change.Fields = manifest.Create, nil
		p.add(change, put)
	case len(change.Fields) > 0:
		change.Action = manifest.Update
		p.add(change, put)
	case owner != p.owner && p.owner != "":
		change.Action = manifest.Adopt
		p.plan.Changes = append(p.plan.Changes, change)
	default:
		p.plan.Unchanged++
	}
	if owner == "" || p.owner != "" {
		p.claim(record, &Record{Section: k.section, Name: d.name, Owner: p.owner, Secrets: r.secrets}, t)
	}
	return nil
}

// claim plans to store a record, unless old says the same.
func (p *planner) claim(old Record, record *Record, t *thing) {
	if t != nil {
		record.Created = t.created.UnixMilli()
	}
	record.Secrets = slices.Compact(slices.Sorted(slices.Values(record.Secrets)))
	if old.Owner != record.Owner || !slices.Equal(old.Secrets, record.Secrets) || (record.Owner != "" && old.Created != record.Created) {
		p.claims = append(p.claims, record)
	}
}

// add puts a change in the plan, and its step in the last stage.
func (p *planner) add(change manifest.Change, do step) {
	p.plan.Changes = append(p.plan.Changes, change)
	last := &p.stages[len(p.stages)-1]
	*last = append(*last, func(ctx context.Context) error {
		if err := do(ctx); err != nil {
			return &StepError{change, err}
		}
		return nil
	})
}

// StepError is the failure of one change, which others may have come before.
type StepError struct {
	Change manifest.Change
	Err    error
}

func (e *StepError) Error() string {
	return fmt.Sprintf("%s %s: %v", e.Change.Kind, e.Change.Name, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }

func (p *planner) noteUses(user string, keys []string) {
	for _, key := range keys {
		p.users[key] = user
	}
}

func (p *planner) planPruning(k *kind, undeclared map[string]*thing) {
	p.stages = append(p.stages, nil)
	for _, name := range slices.Sorted(maps.Keys(undeclared)) {
		t, key := undeclared[name], recordKey(k.section, name)
		switch {
		case p.owner == "" || p.records[key].ownerOf(t) != p.owner:
			p.noteUses(k.noun+" "+name, t.uses)
		case !p.request.Prune:
			p.plan.Prunable++
		case t.messages > 0:
			p.refuse("", "%s %s cannot be pruned while it holds messages (%d): let them finish, or cancel them", k.noun, name, t.messages)
		case p.users[key] != "":
			p.refuse("", "%s %s cannot be pruned while %s delivers to it", k.noun, name, p.users[key])
		default:
			p.released = append(p.released, key)
			p.add(manifest.Change{Action: manifest.Delete, Kind: k.noun, Name: name}, func(ctx context.Context) error { return k.remove(ctx, name) })
		}
	}
}

// differences returns the keys of an entry under which two sets of its values differ.
func differences(a, b map[string]string) []string {
	keys := map[string]bool{}
	for _, values := range []map[string]string{a, b} {
		for path := range values {
			inA, hasA := a[path]
			if inB, hasB := b[path]; inA != inB || hasA != hasB {
				key, _, _ := strings.Cut(path, ".")
				keys[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// declare lists a section's entries. The name that nameOf points to loses the space around it.
func declare[T any](entries []*T, nameOf func(*T) *string, check func(*T, *report) (any, step)) []declaration {
	declared := make([]declaration, len(entries))
	for i, entry := range entries {
		if entry == nil {
			continue
		}
		name := nameOf(entry)
		*name = strings.TrimSpace(*name)
		declared[i] = declaration{*name, entry, func(r *report) (any, step) { return check(entry, r) }}
	}
	return declared
}
