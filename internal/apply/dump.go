package apply

import (
	"context"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/manifest"
)

// maxDumpBytes is more than one file may have, as a dump can be split.
const maxDumpBytes = 8 * manifest.MaxBytes

// Dump returns a file that declares what the app has, with its secrets masked.
func Dump(ctx context.Context, caller *apps.Caller, options Options) (*manifest.File, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return nil, err
	}
	records, err := readRecords(ctx, caller.App)
	if err != nil {
		return nil, err
	}
	file, size := &manifest.File{}, 0
	for _, k := range (&app{Caller: caller, options: options}).kinds(file) {
		if k.noun == eventTypeNoun && caller.Require(auth.Webhooks|auth.Read) != nil {
			continue
		}
		things, err := k.load(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(things)) {
			entry, secrets, err := things[name].describe(ctx)
			if err != nil {
				return nil, err
			}
			mask(entry, slices.Concat(secrets, records[recordKey(k.section, name)].Secrets))
			for _, text := range manifest.Values(entry) {
				size += len(text)
			}
			if size > maxDumpBytes {
				return nil, apps.Errorf(apps.TooLarge, "the app's configuration is larger than the %d MiB that a dump may have", maxDumpBytes>>20)
			}
			appendEntry(file, entry)
		}
	}
	return file, nil
}

func appendEntry(file *manifest.File, entry any) {
	switch entry := entry.(type) {
	case *manifest.Queue:
		file.Queues = append(file.Queues, entry)
	case *manifest.Group:
		file.Groups = append(file.Groups, entry)
	case *manifest.Schedule:
		file.Schedules = append(file.Schedules, entry)
	case *manifest.Source:
		file.Sources = append(file.Sources, entry)
	case *manifest.Alert:
		file.Alerts = append(file.Alerts, entry)
	case *manifest.EventType:
		file.EventTypes = append(file.EventTypes, entry)
	}
}
