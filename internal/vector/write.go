package vector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/vector/filter"
)

func checkItem(item *Item) error {
	switch {
	case len(item.Metadata) > 0 && item.Metadata[0] != '{':
		return apps.InvalidField("metadata", errors.New("must be an object"))
	case len(item.Metadata) > MaxMetadataBytes:
		return apps.InvalidField("metadata", fmt.Errorf("it has %d bytes, and the limit is %d", len(item.Metadata), MaxMetadataBytes))
	case len(item.Data) > MaxDataBytes:
		return apps.InvalidField("data", fmt.Errorf("it has %d bytes, and the limit is %d", len(item.Data), MaxDataBytes))
	}
	return cmp.Or(checkIDs(item.ID), checkValues(item.Values))
}

// Upsert stores all of the items or none. The first makes the namespace, and an index of cosines.
func Upsert(ctx context.Context, caller *apps.Caller, namespace Namespace, items []Item) error {
	stored, err := namespace.open(caller, auth.KV)
	if err != nil || len(items) == 0 {
		return err
	}
	for i := range items {
		if err := checkItem(&items[i]); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return explainWrite(caller.App, stored.Upsert(ctx, items...))
}

// explainWrite is explain for a write that the app's quota may have refused.
func explainWrite(app *apps.App, err error) error {
	if database.IsOverVectorBytes(err) {
		app.CountVectorRefusal()
	}
	return explain(err)
}

// Changes are what Update sets. Nil leaves a field as it is.
type Changes struct {
	Values   []float32
	Metadata json.RawMessage
	Data     *string
	// IsPatch means that Metadata is merged into the item's, by RFC 7396.
	IsPatch bool
}

// Update changes an item, and returns 1, or 0 if there is none with the id.
func Update(ctx context.Context, caller *apps.Caller, namespace Namespace, id string, changes Changes) (int, error) {
	stored, err := namespace.open(caller, auth.KV)
	if err = cmp.Or(err, checkIDs(id)); err != nil {
		return 0, err
	} else if changes.Values == nil && changes.Metadata == nil && changes.Data == nil {
		return 0, apps.Errorf(apps.Invalid, "nothing to change: give vector, metadata or data")
	} else if len(changes.Metadata) > MaxMetadataBytes {
		return 0, checkItem(&Item{Metadata: changes.Metadata})
	}
	if updated, err := stored.Update(ctx, id, changes.applyTo); !updated {
		return 0, explainWrite(caller.App, err)
	}
	return 1, nil
}

func (c Changes) applyTo(item *Item) (err error) {
	if c.Values != nil {
		item.Values = c.Values
	}
	if c.Data != nil {
		item.Data = *c.Data
	}
	if c.Metadata != nil && c.IsPatch {
		item.Metadata, err = patchMetadata(item.Metadata, c.Metadata)
	} else if c.Metadata != nil {
		item.Metadata = c.Metadata
	}
	return cmp.Or(err, checkItem(item))
}

func patchMetadata(metadata, patch json.RawMessage) (json.RawMessage, error) {
	decode := func(text []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()        // which keeps every digit
		_ = decoder.Decode(&value) // it is valid, or absent
		return value
	}
	var merged bytes.Buffer
	encoder := json.NewEncoder(&merged)
	encoder.SetEscapeHTML(false) // which could take it past its limit
	err := encoder.Encode(merge(decode(metadata), decode(patch)))
	return bytes.TrimSpace(merged.Bytes()), err
}

func merge(target, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	fields, isObject := target.(map[string]any)
	if !isObject {
		fields = map[string]any{}
	}
	for key, change := range changes {
		if change == nil {
			delete(fields, key)
		} else {
			fields[key] = merge(fields[key], change)
		}
	}
	return fields
}

// Selection is the items to delete. Exactly one field is set.
type Selection struct {
	IDs            []string
	Prefix, Filter string
}

// Delete deletes items, and returns how many existed. Deleting by id is an app's
// ordinary traffic, as an upsert is, and has no audit entry.
func Delete(ctx context.Context, caller *apps.Caller, namespace Namespace, which Selection) (int, error) {
	stored, err := namespace.open(caller, auth.KV)
	match, badFilter := parseFilter(which.Filter)
	if err = cmp.Or(err, badFilter, checkIDs(which.IDs...)); err != nil {
		return 0, err
	}
	const action = "vector-index.delete-vectors"
	counted := func(count int64, err error) (int, error) { return int(count), err }
	switch byIDs, byPrefix, byFilter := which.IDs != nil, which.Prefix != "", match != nil; {
	case byIDs && !byPrefix && !byFilter:
		return counted(stored.Delete(ctx, which.IDs...))
	case byPrefix && !byIDs && !byFilter:
		return caller.AuditBulk(ctx, action, namespace.auditTarget().With("prefix", which.Prefix), func() (int, error) {
			return counted(stored.DeletePrefix(ctx, which.Prefix))
		})
	case byFilter && !byIDs && !byPrefix: // whose text is content, and so is not recorded
		return caller.AuditBulk(ctx, action, namespace.auditTarget().With("by", "filter"), func() (int, error) {
			return counted(stored.DeleteMatching(ctx, match))
		})
	}
	return 0, apps.Errorf(apps.Invalid, "give one of ids, prefix and filter; reset deletes everything")
}

func parseFilter(text string) (filter.Expr, error) {
	expr, err := filter.Parse(text)
	if err != nil {
		return nil, apps.Errorf(apps.Invalid, "%v", err)
	}
	return expr, nil
}
