package credentials

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

const hash = "credentials"

// Set is all of an app's credentials, with their secrets.
type Set struct {
	// Version is what claims carry. It is empty for an app that has no credentials.
	Version string
	// Credentials are those that can be read, ordered by name.
	Credentials []*Credential

	packed map[string]string
}

// Load reads the app's credentials, for deliveries and exports.
func Load(ctx context.Context, app *apps.App) (*Set, error) {
	// The version is read first, so a change meanwhile makes the set look stale, never current.
	version, err := app.Do(ctx, "HGET", app.Key("meta"), "credentials_version").Text()
	if err != nil && !errors.Is(err, redisx.ErrNotFound) {
		return nil, err
	}
	set := &Set{Version: version}
	if set.packed, err = app.ReadHash(ctx, hash); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(set.packed)) {
		if credential := new(Credential); app.Readable(Kind, name, set.packed[name], credential) {
			set.Credentials = append(set.Credentials, credential)
		}
	}
	return set, nil
}

func (s *Set) find(matches func(*Credential) bool) *Credential {
	if i := slices.IndexFunc(s.Credentials, matches); i >= 0 {
		return s.Credentials[i]
	}
	return nil
}

func (s *Set) named(name string) *Credential {
	return s.find(func(c *Credential) bool { return c.Name == name })
}

func (s *Set) rivalOf(c *Credential) *Credential {
	return s.find(func(other *Credential) bool {
		return other.Name != c.Name && other.Settings.Origin == c.Settings.Origin
	})
}

// change calls write with the current set, afresh if someone else changes it meanwhile.
func change(ctx context.Context, app *apps.App, write func(*Set) error) error {
	for {
		set, err := Load(ctx, app)
		if err == nil {
			err = write(set)
		}
		if !errors.Is(err, redisx.ErrChanged) {
			return err
		}
	}
}

// pack gives c a new revision, and returns it as it is to be stored, if it fits in the set.
func (s *Set) pack(c *Credential) (string, error) {
	c.Revision = rand.Text()
	packed := redisx.Encode(c)
	switch rival := s.rivalOf(c); {
	case rival != nil:
		return "", apps.Errorf(apps.Conflict, "the %s %s has the origin %s already: an origin has only one", Kind, rival.Name, c.Settings.Origin)
	case len(packed) > MaxBytes:
		return "", apps.Errorf(apps.TooLarge, "the %s has %d bytes, above the limit of %d", Kind, len(packed), MaxBytes)
	case s.packed[c.Name] == "" && len(s.packed) >= MaxCredentials:
		return "", fmt.Errorf("%w: an app may have %d credentials", redisx.ErrLimit, MaxCredentials)
	}
	return packed, nil
}

// swap stores one credential, or deletes it if packed is empty.
func (s *Set) swap(ctx context.Context, app *apps.App, name, packed string) error {
	version := rand.Text()[:12]
	if delete(s.packed, name); packed == "" && len(s.packed) == 0 {
		version = ""
	}
	return app.RunRejectable(ctx, swapScript, map[string]any{"name": name, "new": packed, "old_version": s.Version, "new_version": version}, nil)
}

// Export emits every credential, with its secrets.
func Export(ctx context.Context, app *apps.App, emit func(*Credential) error) error {
	set, err := Load(ctx, app)
	for i := 0; err == nil && i < len(set.Credentials); i++ {
		err = emit(set.Credentials[i])
	}
	return err
}

// Import stores an export's credential in the place of any with its name or its origin.
// The app's quota does not refuse it.
func Import(ctx context.Context, app *apps.App, c *Credential) error {
	return change(ctx, app, func(set *Set) error {
		if rival := set.rivalOf(c); rival != nil {
			if err := set.swap(ctx, app, rival.Name, ""); err != nil {
				return err
			}
			return redisx.ErrChanged
		}
		packed, err := set.pack(c)
		if err != nil {
			return err
		}
		return set.swap(ctx, app, c.Name, packed)
	})
}
