package alerts

import (
	"cmp"
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// Kind is what errors call an alert.
const Kind = "alert"

// Put creates an alert or replaces it, and returns it as it may be shown.
func Put(ctx context.Context, caller *apps.Caller, name string, settings Settings) (*Alert, error) {
	return put(ctx, caller, name, settings, true)
}

// Create is Put for a name that must not be in use.
func Create(ctx context.Context, caller *apps.Caller, name string, settings Settings) (*Alert, error) {
	return put(ctx, caller, name, settings, false)
}

func put(ctx context.Context, caller *apps.Caller, name string, settings Settings, mayReplace bool) (_ *Alert, err error) {
	defer caller.Audit(ctx, "alert.put", name, &err)
	if err := cmp.Or(caller.Require(auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return nil, err
	}
	now, err := caller.App.Now(ctx)
	if err != nil {
		return nil, err
	}
	var saved Alert
	// Alerts are few and small, and the quota does not refuse them: a full app most needs one.
	err = change(ctx, caller.App, name, func(old *Alert, packed string) (err error) {
		if old != nil && !mayReplace {
			return apps.Errorf(apps.Conflict, "there is an %s %s already", Kind, name)
		}
		saved = *cmp.Or(old, &Alert{Name: name, CreatedAt: now})
		saved.UpdatedAt = now
		if saved.Settings, err = check(caller, settings, saved.Settings); err != nil {
			return err
		}
		return swap(ctx, caller.App, name, packed, redisx.Encode(&saved))
	})
	if err != nil {
		return nil, err
	}
	return saved.shown(), nil
}

// Get returns an alert as it may be shown.
func Get(ctx context.Context, caller *apps.Caller, name string) (*Alert, error) {
	if err := cmp.Or(caller.Require(auth.Read|auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return nil, err
	}
	alert, _, err := read(ctx, caller.App, name)
	if err != nil {
		return nil, apps.Missing(err, Kind, name)
	}
	return alert.shown(), nil
}

// List returns every alert as it may be shown, ordered by name.
func List(ctx context.Context, caller *apps.Caller) ([]*Alert, error) {
	if err := caller.Require(auth.Read | auth.Manage); err != nil {
		return nil, err
	}
	all, err := readAll(ctx, caller.App)
	for i, alert := range all {
		all[i] = alert.shown()
	}
	return all, err
}

// Delete removes an alert if it exists.
func Delete(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "alert.delete", name, &err)
	if err := cmp.Or(caller.Require(auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return err
	}
	return change(ctx, caller.App, name, func(_ *Alert, packed string) error { return swap(ctx, caller.App, name, packed, "") })
}

// Test sends one notice to an alert, without retries, and waits for the answer.
func Test(ctx context.Context, caller *apps.Caller, name string) (_ TestResult, err error) {
	defer caller.Audit(ctx, "alert.test", name, &err)
	if err := cmp.Or(caller.Require(auth.Manage), apps.CheckName(Kind, name)); err != nil {
		return TestResult{}, err
	}
	alert, _, err := read(ctx, caller.App, name)
	if err != nil {
		return TestResult{}, apps.Missing(err, Kind, name)
	}
	if err := caller.App.RunRejectable(ctx, spendTestScript, MaxTestsPerMinute, reasons); err != nil {
		return TestResult{}, err
	}
	return optionsOf(caller.App).sendTest(ctx, caller.App, alert)
}

// Firing returns what is wrong in the caller's app, whether or not it has an alert.
func Firing(ctx context.Context, caller *apps.Caller) ([]Trouble, error) {
	if err := caller.Require(auth.Read | auth.Manage); err != nil {
		return nil, err
	}
	return ReadFiring(ctx, caller.App)
}
