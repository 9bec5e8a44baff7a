package sources

import (
	"cmp"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// PreviewProvider returns the source that Put would make of old, which may be nil, but without
// its routes. It stores nothing, and returns a source with its refusal too.
func PreviewProvider(name string, old *Source, spec *Spec) (*Source, error) {
	source := *cmp.Or(old, &Source{Name: name, Key: newKey(), CreatedAt: time.Now(), UpdatedAt: time.Now()})
	source.Routes = nil
	return &source, source.setProvider(spec)
}

// PreviewRoute checks a route as Put would once the app has the planned groups, and puts it in its stored form.
func (s *Source) PreviewRoute(caller *apps.Caller, r *Route, planned groups.Planned, options OptionReader) error {
	r.tidy()
	if s.Provider != "" {
		if err := r.checkEvents(s.Provider); err != nil {
			return err
		}
	}
	return r.check(caller, options, func(d *message.Draft) (*groups.Group, error) {
		group, err := planned.Address(caller, d, r.Destination)
		return group, apps.InvalidField("destination", err)
	})
}

// CheckSize refuses a source that is too large to store.
func (s *Source) CheckSize() error {
	if len(s.Routes) > MaxRoutes || len(redisx.Encode(s)) > maxSourceBytes {
		return fmt.Errorf("%w: a source may have %d routes, in %d bytes", redisx.ErrLimit, MaxRoutes, maxSourceBytes)
	}
	return nil
}
