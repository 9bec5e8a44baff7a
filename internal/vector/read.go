package vector

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
)

// Query asks for the TopK items that are closest to Vector, among those that match Filter.
type Query struct {
	Vector  []float32
	TopK    int
	Filter  string
	Include Include
}

// Search returns each query's hits, best first.
func Search(ctx context.Context, caller *apps.Caller, namespace Namespace, queries ...Query) ([][]Hit, error) {
	stored, err := namespace.open(caller, mayRead)
	if err != nil {
		return nil, err
	}
	found, bytes := make([][]Hit, len(queries)), 0
	for i, q := range queries {
		match, err := parseFilter(q.Filter)
		if err = cmp.Or(err, checkValues(q.Vector), checkRange("topK", q.TopK, MaxItems)); err != nil {
			return nil, err
		}
		if found[i], err = stored.Query(ctx, database.VectorQuery{Values: q.Vector, TopK: q.TopK, Filter: match, Include: q.Include}); err != nil {
			return nil, explain(err)
		}
		for _, hit := range found[i] {
			bytes += len(hit.ID) + 4*len(hit.Values) + len(hit.Metadata) + len(hit.Data)
		}
		if bytes > database.MaxVectorRead {
			return nil, apps.Errorf(apps.TooLarge, "the answer would pass %d MiB, so send fewer queries at once", database.MaxVectorRead>>20)
		}
	}
	return found, nil
}

// Fetch returns an item or nil for each of ids, or else the first MaxItems whose ids start with prefix.
func Fetch(ctx context.Context, caller *apps.Caller, namespace Namespace, ids []string, prefix string, include Include) ([]*Item, error) {
	stored, err := namespace.open(caller, mayRead)
	switch err = cmp.Or(err, checkIDs(ids...)); {
	case err != nil:
		return nil, err
	case (ids == nil) == (prefix == ""):
		return nil, apps.Errorf(apps.Invalid, "give either ids or prefix")
	case ids != nil:
		items, err := stored.Fetch(ctx, ids, include)
		return items, explain(err)
	}
	items, more, err := stored.Range(ctx, database.VectorRange{Prefix: prefix, Limit: MaxItems, Include: include})
	if more && len(items) < MaxItems {
		return nil, apps.Errorf(apps.TooLarge, "the answer would pass %d MiB, so read it in pages with range", database.MaxVectorRead>>20)
	}
	return pointers(items), err
}

// cursorMark keeps a cursor, which encodes an id, apart from the first one, "0".
const cursorMark = "after-"

// Range returns a page of items in the order of their ids, and the next page's cursor if there is one.
func Range(ctx context.Context, caller *apps.Caller, namespace Namespace, cursor, prefix string, limit int, include Include) (_ []*Item, next string, _ error) {
	stored, err := namespace.open(caller, mayRead)
	after, badCursor := readCursor(cursor)
	if err = cmp.Or(err, badCursor, checkRange("limit", limit, MaxItems)); err != nil {
		return nil, "", err
	}
	items, more, err := stored.Range(ctx, database.VectorRange{After: after, Prefix: prefix, Limit: limit, Include: include})
	if more {
		next = cursorMark + base64.RawURLEncoding.EncodeToString([]byte(items[len(items)-1].ID))
	}
	return pointers(items), next, err
}

func readCursor(cursor string) (after string, _ error) {
	if cursor == "" || cursor == "0" {
		return "", nil
	}
	encoded, isMarked := strings.CutPrefix(cursor, cursorMark)
	id, err := base64.RawURLEncoding.DecodeString(encoded)
	if !isMarked || err != nil {
		return "", apps.InvalidField("cursor", errors.New(`must be "0", or the nextCursor of a page`))
	}
	return string(id), nil
}

// Random returns the id and vector of any item, or nil if there is none.
func Random(ctx context.Context, caller *apps.Caller, namespace Namespace) (*Item, error) {
	stored, err := namespace.open(caller, mayRead)
	if err != nil {
		return nil, err
	}
	return stored.Random(ctx)
}

func pointers(items []Item) []*Item {
	list := make([]*Item, len(items))
	for i := range items {
		list[i] = &items[i]
	}
	return list
}
