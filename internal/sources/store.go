package sources

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Find returns the source that has a key, or fails with redisx.ErrNotFound.
func Find(ctx context.Context, app *apps.App, key string) (*Source, error) {
	name, err := app.Do(ctx, "HGET", app.Key("source-keys"), digest(key)).Text()
	if err != nil {
		return nil, err
	}
	source, _, err := read(ctx, app, name)
	if err == nil && digest(source.Key) != digest(key) { // replaced between the two reads
		return nil, redisx.ErrNotFound
	}
	return source, err
}

// digest is what a key is looked up by, so that the time a lookup takes says nothing of it.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func read(ctx context.Context, app *apps.App, name string) (source *Source, packed string, err error) {
	if packed, err = app.Do(ctx, "HGET", app.Key("sources"), name).Text(); err != nil {
		return nil, "", err
	}
	source = &Source{}
	if err := redisx.Decode(packed, source); err != nil {
		return nil, packed, fmt.Errorf("%s %s: %w", Kind, name, err)
	}
	return source, packed, nil
}

// Export emits every source that can be read, with its secrets, ordered by name.
func Export(ctx context.Context, app *apps.App, emit func(*Source) error) error {
	packed, err := app.ReadHash(ctx, "sources")
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if source := new(Source); err == nil && app.Readable(Kind, name, packed[name], source) {
			err = emit(source)
		}
	}
	return err
}

// Import stores a source from an export, in place of any with its name. The app's quota does not refuse it.
func Import(ctx context.Context, app *apps.App, source *Source) error {
	_, err := update(ctx, app, source.Name, false, func(*Source, time.Time) (*Source, error) { return source, nil })
	return err
}

// A change returns what takes the place of old. Either is nil for no source, and so is an old one that is damaged.
type change func(old *Source, now time.Time) (*Source, error)

// update applies a change, afresh if someone else changes the source meanwhile.
func update(ctx context.Context, app *apps.App, name string, withinQuota bool, apply change) (*Source, error) {
	for {
		if source, err := swap(ctx, app, name, withinQuota, apply); !errors.Is(err, redisx.ErrChanged) {
			return source, err
		}
	}
}

func swap(ctx context.Context, app *apps.App, name string, withinQuota bool, apply change) (*Source, error) {
	now, err := app.Now(ctx)
	if err != nil {
		return nil, err
	}
	old, oldPacked, err := read(ctx, app, name)
	if err != nil && !errors.Is(err, redisx.ErrNotFound) && !errors.Is(err, redisx.ErrDamaged) {
		return nil, err
	}
	source, err := apply(old, now)
	if err != nil {
		return nil, err
	}

	input := map[string]string{"name": name, "old": oldPacked, "new": ""}
	if old != nil {
		input["old_key"] = digest(old.Key)
	}
	if source != nil {
		input["new"], input["new_key"] = redisx.Encode(source), digest(source.Key)
	}
	if len(input["new"]) > maxSourceBytes {
		return nil, fmt.Errorf("%w: a source may take %d bytes", redisx.ErrLimit, maxSourceBytes)
	}
	if withinQuota {
		done, err := app.AdmitBytes(ctx, len(input["new"]), func() int64 { return int64(len(oldPacked)) })
		if err != nil {
			return nil, err
		}
		defer done()
	}
	return source, app.RunRejectable(ctx, swapSourceScript, input, reasons)
}
