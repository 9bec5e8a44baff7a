package vector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// Indexes returns the app's indexes by name. A server without a database has none.
func Indexes(ctx context.Context, app *apps.App) ([]Index, error) {
	if app.Database() == nil {
		return nil, nil
	}
	return app.Vectors().Indexes(ctx)
}

// ListIndexes is Indexes for a caller.
func ListIndexes(ctx context.Context, caller *apps.Caller) ([]Index, error) {
	if err := caller.Require(mayRead); err != nil {
		return nil, err
	}
	return Indexes(ctx, caller.App)
}

// GetIndex returns one index.
func GetIndex(ctx context.Context, caller *apps.Caller, name string) (Index, error) {
	indexes, err := openIndexes(caller, mayRead, name)
	if err != nil {
		return Index{}, err
	}
	index, err := indexes.Index(ctx, name)
	if index == nil {
		return Index{}, cmp.Or[error](err, &apps.NotFoundError{Kind: "vector index", Name: name})
	}
	return *index, nil
}

// Describe is GetIndex, for which an index that does not exist yet is empty and has no dimension.
func Describe(ctx context.Context, caller *apps.Caller, name string) (Index, error) {
	index, err := GetIndex(ctx, caller, name)
	if errors.Is(err, redisx.ErrNotFound) {
		return Index{Name: name, Similarity: database.Cosine, Namespaces: []database.VectorNamespace{{}}}, nil
	}
	return index, err
}

// CreateIndex makes an index, unless it exists with these settings. An empty similarity is COSINE.
func CreateIndex(ctx context.Context, caller *apps.Caller, name string, dimension int, similarity string) (Index, error) {
	indexes, err := openIndexes(caller, auth.KV, name)
	if err = cmp.Or(err, checkRange("dimension", dimension, MaxDimension)); err != nil {
		return Index{}, err
	}
	function := cmp.Or(database.Similarity(strings.ReplaceAll(strings.ToUpper(strings.TrimSpace(similarity)), "-", "_")), database.Cosine)
	if !slices.Contains([]database.Similarity{database.Cosine, database.Euclidean, database.DotProduct}, function) {
		return Index{}, apps.InvalidField("similarity", errors.New("must be COSINE, EUCLIDEAN or DOT_PRODUCT"))
	}
	created, err := indexes.CreateIndex(ctx, name, dimension, function)
	if err != nil {
		return Index{}, explain(err)
	}
	if created {
		caller.Audit(ctx, "vector-index.create", name, &err)
	}
	return GetIndex(ctx, caller, name)
}

// DeleteIndex deletes an index with its vectors, if it exists.
func DeleteIndex(ctx context.Context, caller *apps.Caller, name string) (err error) {
	indexes, err := openIndexes(caller, auth.KV, name)
	if err != nil {
		return err
	}
	defer caller.Audit(ctx, "vector-index.delete", name, &err)
	_, err = indexes.DeleteIndex(ctx, name)
	return err
}

// ResetAll empties every namespace of an index, and keeps them.
func ResetAll(ctx context.Context, caller *apps.Caller, name string) (err error) {
	indexes, err := openIndexes(caller, auth.KV, name)
	if err != nil {
		return err
	}
	defer caller.Audit(ctx, "vector-index.reset", name+" all", &err)
	return indexes.ResetIndex(ctx, name)
}

// Reset empties a namespace, and keeps it.
func Reset(ctx context.Context, caller *apps.Caller, namespace Namespace) (err error) {
	stored, err := namespace.open(caller, auth.KV)
	if err != nil {
		return err
	}
	defer caller.Audit(ctx, "vector-index.reset", namespace.auditTarget().String(), &err)
	return stored.Reset(ctx)
}

// DeleteNamespace deletes a namespace with its vectors.
func DeleteNamespace(ctx context.Context, caller *apps.Caller, namespace Namespace) (err error) {
	stored, err := namespace.open(caller, auth.KV)
	if err != nil {
		return err
	} else if namespace.Name == "" {
		return apps.Errorf(apps.Invalid, "the default namespace cannot be deleted; reset empties it")
	}
	defer caller.Audit(ctx, "vector-index.delete-namespace", namespace.auditTarget().String(), &err)
	if existed, err := stored.Drop(ctx); existed || err != nil {
		return err
	}
	return &apps.NotFoundError{Kind: "namespace", Name: namespace.Name}
}

// RenameNamespace reports whether the namespace existed. With replace, it deletes any that has the new name.
func RenameNamespace(ctx context.Context, caller *apps.Caller, namespace Namespace, to string, replace bool) (renamed bool, err error) {
	stored, err := namespace.open(caller, auth.KV)
	if err = cmp.Or(err, checkNamespaceName(to)); err != nil {
		return false, err
	} else if namespace.Name == "" || to == "" {
		return false, apps.Errorf(apps.Invalid, "give namespace and newNamespace; the default namespace cannot be renamed or replaced")
	}
	if renamed, err = stored.Rename(ctx, to, replace); renamed || err != nil {
		caller.Audit(ctx, "vector-index.rename-namespace", namespace.auditTarget().With("to", to).String(), &err)
	}
	return renamed, explain(err)
}
