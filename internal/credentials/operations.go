package credentials

import (
	"cmp"
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// Kind is what errors call a credential.
const Kind = "credential"

// Put creates a credential or replaces it. A part that settings lack is removed.
func Put(ctx context.Context, caller *apps.Caller, name string, settings Settings) (*Summary, error) {
	return put(ctx, caller, name, settings, true)
}

// Create is Put for a name that must not be in use.
func Create(ctx context.Context, caller *apps.Caller, name string, settings Settings) (*Summary, error) {
	return put(ctx, caller, name, settings, false)
}

func put(ctx context.Context, caller *apps.Caller, name string, settings Settings, mayReplace bool) (_ *Summary, err error) {
	var saved Credential
	defer func() { caller.Audit(ctx, "credential.put", name+" "+saved.Settings.Origin, &err) }()
	if err := cmp.Or(caller.Require(auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return nil, err
	}
	now, err := caller.App.Now(ctx)
	if err != nil {
		return nil, err
	}
	err = change(ctx, caller.App, func(set *Set) (err error) {
		old := set.named(name)
		if old != nil && !mayReplace {
			return apps.Errorf(apps.Conflict, "there is a %s %s already", Kind, name)
		}
		saved = *cmp.Or(old, &Credential{Name: name, CreatedAt: now})
		saved.UpdatedAt = now
		if saved.Settings, err = (checker{caller: caller, now: now, stored: saved.Settings}).check(settings); err != nil {
			return err
		}
		packed, err := set.pack(&saved)
		if err != nil {
			return err
		}
		done, err := caller.App.AdmitBytes(ctx, len(packed), func() int64 { return int64(len(set.packed[name])) })
		if err != nil {
			return err
		}
		defer done()
		return set.swap(ctx, caller.App, name, packed)
	})
	if err != nil {
		return nil, err
	}
	return saved.summary(), nil
}

// Get describes one credential.
func Get(ctx context.Context, caller *apps.Caller, name string) (*Summary, error) {
	if err := cmp.Or(caller.Require(auth.Read|auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return nil, err
	}
	packed, err := caller.App.Do(ctx, "HGET", caller.App.Key(hash), name).Text()
	var credential Credential
	if err == nil {
		err = redisx.Decode(packed, &credential)
	}
	if err != nil {
		return nil, apps.Missing(err, Kind, name)
	}
	return credential.summary(), nil
}

// List describes every credential, ordered by name.
func List(ctx context.Context, caller *apps.Caller) ([]*Summary, error) {
	if err := caller.Require(auth.Read | auth.Manage); err != nil {
		return nil, err
	}
	var summaries []*Summary
	err := Export(ctx, caller.App, func(c *Credential) error {
		summaries = append(summaries, c.summary())
		return nil
	})
	return summaries, err
}

// Delete removes a credential if it exists.
func Delete(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "credential.delete", name, &err)
	if err := cmp.Or(caller.Require(auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return err
	}
	return change(ctx, caller.App, func(set *Set) error { return set.swap(ctx, caller.App, name, "") })
}
