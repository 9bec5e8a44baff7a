package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// Similarity is how an index scores two vectors.
type Similarity string

// The similarities, with their scores. Higher is closer.
const (
	Cosine     Similarity = "COSINE"      // (1 + cosine) / 2, and 0.5 if either vector is zero
	Euclidean  Similarity = "EUCLIDEAN"   // 1 / (1 + squared distance)
	DotProduct Similarity = "DOT_PRODUCT" // (1 + dot product) / 2, of vectors no longer than 1
)

const (
	// MaxVectorID is the most bytes in a vector's ID.
	MaxVectorID = 1024
	// MaxDimension is the most values in a vector.
	MaxDimension = 8192
	// MaxVectorRead is the most bytes that one read of vectors returns.
	MaxVectorRead = 64 << 20

	// Outside these lengths, the engines' sums of 32-bit squares vanish or overflow.
	minNorm, maxNorm = 1e-18, 1e18
	// maxUnitNorm allows for the rounding of a unit vector's values.
	maxUnitNorm = 1.01
	// vectorOverhead is what a vector counts for besides its contents.
	vectorOverhead = 64
)

// The refusals of vectors. Each comes wrapped in a text for the user, and means that nothing has changed.
var (
	ErrNoVectors    = errors.New("the database cannot keep vectors")
	ErrDimension    = errors.New("wrong vector dimension")
	ErrBadVector    = errors.New("invalid vector")
	ErrVectorLimit  = errors.New("a limit on vectors is reached")
	ErrReadTooLarge = errors.New("the answer is too large")
	ErrIndexDiffers = errors.New("the index exists with other settings")
	ErrNameTaken    = errors.New("the name is taken")
)

// Vector is an item of an index.
type Vector struct {
	ID       string // 1 to MaxVectorID bytes of UTF-8
	Values   []float32
	Metadata json.RawMessage // an object, kept byte for byte, or empty
	Data     string
}

// Hit is a vector that a query found.
type Hit struct {
	Vector
	Score float64
}

// Include says what a read returns besides IDs.
type Include struct{ Values, Metadata, Data bool }

// VectorLimits bounds what an app may add. Zero sets no limit.
type VectorLimits struct {
	Bytes      int64 // in all of its indexes
	Indexes    int
	Namespaces int // in one index, "" included
}

// VectorIndex is the state of an index.
type VectorIndex struct {
	Name           string
	Dimension      int
	Similarity     Similarity
	Vectors, Bytes int64             // in all namespaces
	Namespaces     []VectorNamespace // by name, so "" is first
}

// VectorNamespace is the state of a namespace. Its Bytes are the same on every engine.
type VectorNamespace struct {
	Name           string
	Vectors, Bytes int64
	Approximate    bool // whether queries use an HNSW index
}

// Vectors is the indexes of one app. An index or namespace that does not exist reads as empty.
type Vectors struct {
	db        *DB
	app       string
	limits    VectorLimits
	mayCreate func(context.Context) error
}

// Vectors returns an app's indexes without asking the database.
func (db *DB) Vectors(app string) Vectors { return Vectors{db: db, app: app} }

// Within returns the indexes with limits, which each write checks in its transaction.
func (v Vectors) Within(limits VectorLimits) Vectors {
	v.limits = limits
	return v
}

// CreatedOnlyIf is Collection.CreatedOnlyIf for the making of an index.
func (v Vectors) CreatedOnlyIf(check func(context.Context) error) Vectors {
	v.mayCreate = check
	return v
}

// Namespace is a set of vectors in an index, ordered by the bytes of their IDs.
type Namespace struct {
	vectors     Vectors
	index, name string
}

// Namespace returns a namespace of an index without asking the database.
func (v Vectors) Namespace(index, name string) Namespace {
	return Namespace{vectors: v, index: index, name: name}
}

func (v Vector) size() int64 {
	return int64(vectorOverhead + len(v.ID) + 4*len(v.Values) + len(v.Metadata) + len(v.Data))
}

// checkValues returns the vector's length, or 0 if it is too short to have a direction.
func checkValues(values []float32, dimension int, similarity Similarity) (norm float64, err error) {
	if len(values) != dimension {
		return 0, refusal(ErrDimension, "the vector has %d values, and the index's dimension is %d", len(values), dimension)
	}
	for _, value := range values {
		norm += float64(value) * float64(value)
	}
	switch norm = math.Sqrt(norm); {
	case math.IsNaN(norm) || norm > maxNorm:
		return 0, refusal(ErrBadVector, "its values must be numbers, and its length at most %g", maxNorm)
	case similarity == DotProduct && norm > maxUnitNorm:
		return 0, refusal(ErrBadVector, "its length is %.4g, and a %s index scores unit vectors: divide its values by that, or use %s", norm, DotProduct, Cosine)
	case norm < minNorm:
		return 0, nil
	}
	return norm, nil
}

func refusal(kind error, format string, args ...any) error {
	return callerError{fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))}
}
