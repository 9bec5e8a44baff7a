package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/vector/filter"
)

const vectorsPerInsert = 25

// Upsert stores all of the vectors or none, and each replaces any with its ID. It makes the
// namespace, even for no vectors if the index exists. The first vector makes an index of cosines.
func (n Namespace) Upsert(ctx context.Context, vectors ...Vector) error {
	if len(vectors) == 0 {
		_, err := n.vectors.Namespace(n.index, "").change(ctx, func(tx *Tx, _ namespaceRow) error {
			_, err := n.findOrAdd(tx, 0)
			return err
		})
		return err
	}
	dimension := len(vectors[0].Values)
	if err := checkSettings(dimension, Cosine); err != nil {
		return n.vectors.db.classify(ctx, err)
	}
	return n.vectors.create(ctx, func(tx *Tx) error {
		found, err := n.findOrAdd(tx, dimension)
		if err != nil {
			return err
		}
		return n.put(tx, found, vectors)
	})
}

// Update calls change on the whole vector with this ID, and stores the result
// in the same transaction. It reports whether there was one.
func (n Namespace) Update(ctx context.Context, id string, change func(*Vector) error) (updated bool, err error) {
	_, err = n.change(ctx, func(tx *Tx, found namespaceRow) error {
		vectors, err := n.fetch(tx.ctx, tx.sql, found, []string{id}, Include{Values: true, Metadata: true, Data: true})
		if updated = len(vectors) > 0; err != nil || !updated {
			return err
		}
		if err := change(&vectors[0]); err != nil {
			return callerError{err}
		}
		vectors[0].ID = id
		return n.put(tx, found, vectors)
	})
	return updated && err == nil, err
}

// Delete deletes vectors by their IDs, and returns how many existed.
func (n Namespace) Delete(ctx context.Context, ids ...string) (deleted int64, err error) {
	return n.deleteWhere(ctx, func(s *statement) string { return s.idIn(ids) })
}

// DeletePrefix deletes the vectors whose IDs start with prefix, and counts them.
func (n Namespace) DeletePrefix(ctx context.Context, prefix string) (deleted int64, err error) {
	return n.deleteWhere(ctx, func(s *statement) string { return s.idStartsWith(prefix) })
}

// DeleteMatching deletes the vectors whose metadata matches, and counts them.
func (n Namespace) DeleteMatching(ctx context.Context, match filter.Expr) (deleted int64, err error) {
	if match == nil {
		return 0, errors.New("deleting by a filter needs one")
	}
	return n.deleteWhere(ctx, func(s *statement) string { return s.matches(match) })
}

func (n Namespace) deleteWhere(ctx context.Context, condition func(*statement) string) (deleted int64, err error) {
	_, err = n.change(ctx, func(tx *Tx, found namespaceRow) error {
		s := n.newStatement()
		var bytes int64
		if deleted, bytes, err = removeVectors(tx, found, s, condition(s)); err != nil {
			return err
		}
		return addToCounts(tx, found, -deleted, -bytes)
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

func removeVectors(tx *Tx, from namespaceRow, s *statement, condition string) (count, bytes int64, err error) {
	query := `DELETE FROM vectors WHERE ` + condition + ` AND namespace = ` + s.bind(from.id) + ` RETURNING bytes`
	err = eachRow(tx.ctx, tx.sql, func(rows *sql.Rows) error {
		var size int64
		err := rows.Scan(&size)
		count, bytes = count+1, bytes+size
		return err
	}, query, s.args...)
	return count, bytes, err
}

func addToCounts(tx *Tx, to namespaceRow, vectors, bytes int64) error {
	return tx.exec(`UPDATE vector_namespaces SET vectors = vectors + $1, bytes = bytes + $2 WHERE id = $3`, vectors, bytes, to.id)
}

// vectorRow is a vector with what is worked out for searching it.
type vectorRow struct {
	Vector
	norm   float64
	fields sql.NullString
}

func newVectorRow(v Vector, dimension int, similarity Similarity) (row vectorRow, err error) {
	if v.ID == "" || len(v.ID) > MaxVectorID || !utf8.ValidString(v.ID) {
		return row, refusal(ErrBadVector, "its id must be 1 to %d bytes of UTF-8", MaxVectorID)
	}
	row.Vector = v
	if row.norm, err = checkValues(v.Values, dimension, similarity); err == nil && len(v.Metadata) > 0 {
		row.fields.Valid = true
		row.fields.String, err = searchableFields(v.Metadata)
	}
	return row, err
}

func (n Namespace) put(tx *Tx, into namespaceRow, vectors []Vector) error {
	var rows []vectorRow
	var ids []string
	var added int64
	seen := map[string]bool{}
	for _, v := range slices.Backward(vectors) { // the last with an ID wins
		row, err := newVectorRow(v, into.index.dimension, into.index.similarity)
		if err != nil {
			return err
		}
		if !seen[v.ID] {
			rows, ids, added, seen[v.ID] = append(rows, row), append(ids, v.ID), added+v.size(), true
		}
	}
	s := n.newStatement()
	replaced, freed, err := removeVectors(tx, into, s, s.idIn(ids))
	if err == nil && added > freed {
		err = n.vectors.admit(tx, added-freed)
	}
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(rows, vectorsPerInsert) {
		if err := n.insert(tx, into, chunk); err != nil {
			return err
		}
	}
	return addToCounts(tx, into, int64(len(rows))-replaced, added-freed)
}

// admit checks that the app may grow by some bytes.
func (v Vectors) admit(tx *Tx, bytes int64) error {
	if err := v.db.checkRoom(tx.ctx); err != nil || v.limits.Bytes == 0 {
		return err
	}
	var used int64
	err := tx.sql.QueryRowContext(tx.ctx, `SELECT CAST(coalesce(sum(n.bytes), 0) AS bigint)
		FROM vector_indexes i JOIN vector_namespaces n ON n.index_id = i.id WHERE i.app = $1`, v.app).Scan(&used)
	if err == nil && used+bytes > v.limits.Bytes {
		return refusal(ErrVectorLimit, "the app's vectors take %s of the %s that they may, and this would add %s",
			humanize.IBytes(uint64(used)), humanize.IBytes(uint64(v.limits.Bytes)), humanize.IBytes(uint64(bytes)))
	}
	return err
}

func (n Namespace) insert(tx *Tx, into namespaceRow, rows []vectorRow) error {
	s := n.newStatement()
	namespace := s.bind(into.id)
	tuples := make([]string, len(rows))
	for i, r := range rows {
		tuples[i] = fmt.Sprintf(`(%s, %s, %s, %s, %s, %s, %s, %s)`, namespace, s.bind([]byte(r.ID)), s.bind(r.size()), s.bind(r.norm),
			s.dialect.bindValues(s, r.Values), s.dialect.toJSONB(s.bind(r.fields)), s.bind([]byte(r.Metadata)), s.bind([]byte(r.Data)))
	}
	return tx.exec(`INSERT INTO vectors (namespace, key, bytes, norm, embedding, fields, metadata, data) VALUES `+strings.Join(tuples, ", "), s.args...)
}
