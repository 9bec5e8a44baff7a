package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
)

// indexRow and namespaceRow have the id 0 if they do not exist.
type indexRow struct {
	id         int64
	dimension  int
	similarity Similarity
}

type namespaceRow struct {
	index       indexRow
	id, vectors int64
	approximate bool
}

// Indexes returns the app's indexes by name.
func (v Vectors) Indexes(ctx context.Context) ([]VectorIndex, error) {
	return v.indexes(ctx, `i.app = $1`, v.app)
}

// Index returns one index, or nil if there is none of that name.
func (v Vectors) Index(ctx context.Context, name string) (*VectorIndex, error) {
	indexes, err := v.indexes(ctx, `i.app = $1 AND i.name = $2`, v.app, []byte(name))
	if err != nil || len(indexes) == 0 {
		return nil, err
	}
	return &indexes[0], nil
}

func (v Vectors) indexes(ctx context.Context, condition string, args ...any) (indexes []VectorIndex, err error) {
	err = v.db.readVectors(ctx, func(ctx context.Context, q querier) error {
		return eachRow(ctx, q, func(rows *sql.Rows) error {
			var index VectorIndex
			var n VectorNamespace
			err := rows.Scan(&index.Name, &index.Dimension, &index.Similarity, &n.Name, &n.Vectors, &n.Bytes, &n.Approximate)
			if len(indexes) == 0 || indexes[len(indexes)-1].Name != index.Name {
				indexes = append(indexes, index)
			}
			last := &indexes[len(indexes)-1]
			last.Vectors, last.Bytes, last.Namespaces = last.Vectors+n.Vectors, last.Bytes+n.Bytes, append(last.Namespaces, n)
			return err
		}, `SELECT i.name, i.dimension, i.similarity, n.name, n.vectors, n.bytes, `+v.db.vectors.dialect.hasHNSW()+`
			FROM vector_indexes i JOIN vector_namespaces n ON n.index_id = i.id WHERE `+condition+` ORDER BY i.name, n.name`, args...)
	})
	return indexes, err
}

// CreateIndex makes an index, and reports false if it was there. It fails with
// ErrIndexDiffers if that one has another dimension or similarity.
func (v Vectors) CreateIndex(ctx context.Context, name string, dimension int, similarity Similarity) (created bool, err error) {
	if err := checkSettings(dimension, similarity); err != nil {
		return false, v.db.classify(ctx, err)
	}
	err = v.create(ctx, func(tx *Tx) error {
		found, err := v.Namespace(name, "").find(tx.ctx, tx.sql)
		if err != nil {
			return err
		}
		if created = found.index.id == 0; created {
			err = v.addIndex(tx, name, dimension, similarity)
		} else if found.index.dimension != dimension || found.index.similarity != similarity {
			err = refusal(ErrIndexDiffers, "its dimension is %d and its similarity %s", found.index.dimension, found.index.similarity)
		}
		return err
	})
	return created && err == nil, err
}

// DeleteIndex deletes an index with its vectors, and reports whether it existed.
func (v Vectors) DeleteIndex(ctx context.Context, name string) (existed bool, err error) {
	return v.Namespace(name, "").change(ctx, func(tx *Tx, found namespaceRow) error {
		return deleteIndexes(tx, `id = $1`, found.index.id)
	})
}

// ResetIndex empties every namespace of an index, and keeps them.
func (v Vectors) ResetIndex(ctx context.Context, name string) error {
	_, err := v.Namespace(name, "").change(ctx, func(tx *Tx, found namespaceRow) error {
		return emptyNamespaces(tx, found.index.id, `index_id = $1`, found.index.id)
	})
	return err
}

// Reset empties the namespace, and keeps it.
func (n Namespace) Reset(ctx context.Context) error {
	_, err := n.change(ctx, func(tx *Tx, found namespaceRow) error {
		return emptyNamespaces(tx, found.index.id, `id = $1`, found.id)
	})
	return err
}

// Drop deletes the namespace, which must not be "", and reports whether it existed.
func (n Namespace) Drop(ctx context.Context) (existed bool, err error) {
	if n.name == "" {
		return false, errors.New("the default namespace cannot be deleted")
	}
	return n.change(ctx, func(tx *Tx, found namespaceRow) error { return detachNamespaces(tx, `id = $1`, found.id) })
}

// Rename gives the namespace another name, and reports whether it existed. Neither name may
// be "". If another namespace has the name, it is deleted with replace, and otherwise Rename
// fails with ErrNameTaken.
func (n Namespace) Rename(ctx context.Context, to string, replace bool) (existed bool, err error) {
	if n.name == "" || to == "" {
		return false, errors.New("the default namespace cannot be renamed or replaced")
	}
	return n.change(ctx, func(tx *Tx, found namespaceRow) error {
		other, err := n.vectors.Namespace(n.index, to).find(tx.ctx, tx.sql)
		switch {
		case err != nil || other.id == found.id:
			return err
		case other.id != 0 && !replace:
			return refusal(ErrNameTaken, "the namespace %q exists", to)
		}
		if err := detachNamespaces(tx, `id = $1`, other.id); err != nil {
			return err
		}
		return tx.exec(`UPDATE vector_namespaces SET name = $1 WHERE id = $2`, []byte(to), found.id)
	})
}

func (n Namespace) find(ctx context.Context, q querier) (found namespaceRow, err error) {
	err = eachRow(ctx, q, func(rows *sql.Rows) error {
		return rows.Scan(&found.index.id, &found.index.dimension, &found.index.similarity, &found.id, &found.vectors, &found.approximate)
	}, `SELECT i.id, i.dimension, i.similarity, coalesce(n.id, 0), coalesce(n.vectors, 0), `+n.vectors.db.vectors.dialect.hasHNSW()+`
		FROM vector_indexes i LEFT JOIN vector_namespaces n ON n.index_id = i.id AND n.name = $1 WHERE i.app = $2 AND i.name = $3`,
		[]byte(n.name), n.vectors.app, []byte(n.index))
	return found, err
}

// change calls write in a transaction, if the namespace exists.
func (n Namespace) change(ctx context.Context, write func(*Tx, namespaceRow) error) (existed bool, err error) {
	if exists, err := n.vectors.db.hasVectors(ctx); !exists {
		return false, err
	}
	err = n.vectors.db.writeVectors(ctx, n.vectors.app, func(tx *Tx) error {
		found, err := n.find(tx.ctx, tx.sql)
		if existed = found.id != 0; err != nil || !existed {
			return err
		}
		return write(tx, found)
	})
	return existed && err == nil, err
}

// findOrAdd makes the namespace if it is missing, and its index as one of cosines.
func (n Namespace) findOrAdd(tx *Tx, dimension int) (found namespaceRow, err error) {
	if found, err = n.find(tx.ctx, tx.sql); err == nil && found.index.id == 0 {
		if err = n.vectors.addIndex(tx, n.index, dimension, Cosine); err == nil {
			found, err = n.find(tx.ctx, tx.sql)
		}
	}
	if err != nil || found.id != 0 {
		return found, err
	}
	err = checkCount(tx, n.vectors.limits.Namespaces, "namespaces in an index", `vector_namespaces WHERE index_id = $1`, found.index.id)
	if err == nil {
		found.id, err = addNamespace(tx, found.index.id, n.name)
	}
	return found, err
}

func checkSettings(dimension int, similarity Similarity) error {
	if dimension < 1 || dimension > MaxDimension {
		return refusal(ErrDimension, "it is %d, and must be 1 to %d", dimension, MaxDimension)
	}
	if !slices.Contains([]Similarity{Cosine, Euclidean, DotProduct}, similarity) {
		return callerError{fmt.Errorf("there is no similarity %q", similarity)}
	}
	return nil
}

func (v Vectors) addIndex(tx *Tx, name string, dimension int, similarity Similarity) error {
	if v.mayCreate != nil {
		if err := v.mayCreate(tx.ctx); err != nil {
			return callerError{err}
		}
	}
	if err := checkCount(tx, v.limits.Indexes, "indexes in an app", `vector_indexes WHERE app = $1`, v.app); err != nil {
		return err
	}
	var id int64
	err := tx.sql.QueryRowContext(tx.ctx, `INSERT INTO vector_indexes (app, name, dimension, similarity) VALUES ($1, $2, $3, $4) RETURNING id`,
		v.app, []byte(name), dimension, string(similarity)).Scan(&id)
	if err == nil {
		_, err = addNamespace(tx, id, "")
	}
	return err
}

func addNamespace(tx *Tx, index int64, name string) (id int64, err error) {
	err = tx.sql.QueryRowContext(tx.ctx, `INSERT INTO vector_namespaces (index_id, name) VALUES ($1, $2) RETURNING id`, index, []byte(name)).Scan(&id)
	return id, err
}

// errVectorCount is the ErrVectorLimit of too many indexes or namespaces.
var errVectorCount = fmt.Errorf("%w", ErrVectorLimit)

// IsOverVectorBytes reports whether err is a refusal under VectorLimits.Bytes.
func IsOverVectorBytes(err error) bool {
	return errors.Is(err, ErrVectorLimit) && !errors.Is(err, errVectorCount)
}

// checkCount refuses one more of some rows if there are limit of them.
func checkCount(tx *Tx, limit int, what, rows string, argument any) error {
	if limit == 0 {
		return nil
	}
	var count int
	err := tx.sql.QueryRowContext(tx.ctx, `SELECT count(*) FROM `+rows, argument).Scan(&count)
	if err == nil && count >= limit {
		return refusal(errVectorCount, "the limit on %s is %d", what, limit)
	}
	return err
}

// detachNamespaces deletes namespaces at once, however large, and leaves their rows to SweepVectors.
func detachNamespaces(tx *Tx, condition string, argument any) error {
	return tx.exec(`UPDATE vector_namespaces SET index_id = NULL WHERE `+condition, argument)
}

func deleteIndexes(tx *Tx, condition string, argument any) error {
	if err := detachNamespaces(tx, `index_id IN (SELECT id FROM vector_indexes WHERE `+condition+`)`, argument); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM vector_indexes WHERE `+condition, argument)
}

// emptyNamespaces puts new namespaces in the place of some of an index's.
func emptyNamespaces(tx *Tx, index int64, condition string, argument any) error {
	var names []string
	err := eachRow(tx.ctx, tx.sql, appendTo(&names), `UPDATE vector_namespaces SET index_id = NULL WHERE vectors > 0 AND `+condition+` RETURNING name`, argument)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, err := addNamespace(tx, index, name); err != nil {
			return err
		}
	}
	return nil
}

// appendTo collects the only column of each row.
func appendTo[T any](list *[]T) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		*list = append(*list, value)
		return err
	}
}
