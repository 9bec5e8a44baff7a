// Package vector has the operations on an app's vector indexes. The database keeps and searches them.
package vector

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// The limits, besides the app's quota.
const (
	MaxIndexes        = 100
	MaxNamespaces     = 10_000
	MaxNamespaceBytes = 255
	MaxDimension      = 5376
	MaxMetadataBytes  = 48 << 10
	MaxDataBytes      = 1 << 20
	// MaxItems is the most that one call may name, and one query or page return.
	MaxItems       = 1000
	MaxQueries     = 100
	MaxOpenQueries = 256
	MaxIdleSeconds = 24 * 60 * 60
)

type (
	// Index is an index's settings and counts.
	Index = database.VectorIndex
	// Item is a vector with its id, metadata and data.
	Item = database.Vector
	// Hit is an item that a query found.
	Hit = database.Hit
	// Include says what a read returns besides ids.
	Include = database.Include
)

// ErrDimension refuses a vector whose length is not its index's.
var ErrDimension = database.ErrDimension

var errNoDatabase = apps.Errorf(apps.Invalid, "vectors are kept in the database, and this server has none: set DATABASE_URL to give it one")

const mayRead = auth.KV | auth.Read

// Namespace names a part of an index. Name is empty for the default one.
type Namespace struct {
	Index, Name string
}

// openIndexes returns the caller's indexes, if it has any of scopes and name could be one of them.
func openIndexes(caller *apps.Caller, scopes auth.Scope, name string) (database.Vectors, error) {
	if err := cmp.Or(caller.Require(scopes), apps.CheckName("index", name)); err != nil {
		return database.Vectors{}, err
	}
	if caller.App.Database() == nil {
		return database.Vectors{}, errNoDatabase
	}
	limits := database.VectorLimits{Bytes: caller.App.Quotas().VectorLimit(), Indexes: MaxIndexes, Namespaces: MaxNamespaces}
	return caller.App.Vectors().Within(limits), nil
}

func (n Namespace) open(caller *apps.Caller, scopes auth.Scope) (database.Namespace, error) {
	indexes, err := openIndexes(caller, scopes, n.Index)
	return indexes.Namespace(n.Index, n.Name), cmp.Or(err, checkNamespaceName(n.Name))
}

func (n Namespace) auditTarget() message.Selection {
	if n.Name == "" {
		return message.Selection{n.Index}
	}
	return message.Selection{n.Index}.With("namespace", n.Name)
}

func checkNamespaceName(name string) error {
	if len(name) > MaxNamespaceBytes || !utf8.ValidString(name) {
		return apps.Errorf(apps.Invalid, "a namespace's name must be UTF-8 of at most %d bytes", MaxNamespaceBytes)
	}
	return nil
}

func checkRange(field string, value, most int) error {
	if value < 1 || value > most {
		return apps.InvalidField(field, fmt.Errorf("must be between 1 and %d", most))
	}
	return nil
}

func checkValues(values []float32) error {
	if len(values) == 0 || len(values) > MaxDimension {
		return apps.InvalidField("vector", fmt.Errorf("its dimension must be between 1 and %d, and is %d", MaxDimension, len(values)))
	}
	return nil
}

func checkIDs(ids ...string) error {
	if len(ids) > MaxItems {
		return apps.InvalidField("ids", fmt.Errorf("a call may have %d", MaxItems))
	}
	for _, id := range ids {
		if id == "" || len(id) > database.MaxVectorID {
			return apps.InvalidField("id", fmt.Errorf("must have 1 to %d bytes", database.MaxVectorID))
		}
	}
	return nil
}

// explain gives a refusal of the database's its kind. Any other error, and nil, pass through.
func explain(err error) error {
	switch {
	case errors.Is(err, database.ErrBadVector), errors.Is(err, database.ErrNoVectors):
		return apps.Errorf(apps.Invalid, "%v", err)
	case errors.Is(err, database.ErrIndexDiffers), errors.Is(err, database.ErrNameTaken):
		return apps.Errorf(apps.Conflict, "%v", err)
	case errors.Is(err, database.ErrReadTooLarge):
		return apps.Errorf(apps.TooLarge, "%v", err)
	case errors.Is(err, database.ErrVectorLimit):
		return limitError{err}
	}
	return err
}

// limitError is redisx.ErrLimit in the database's words.
type limitError struct{ error }

func (limitError) Unwrap() error { return redisx.ErrLimit }
