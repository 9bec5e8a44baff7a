package database

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// model is what a collection should hold.
type model map[string]Document

func (m model) find(search Search) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		lacks := func(terms []string) bool {
			return !slices.ContainsFunc(terms, func(term string) bool { return slices.Contains(m[key].Terms, term) })
		}
		if key >= search.From && (search.To == "" || key <= search.To) && !slices.ContainsFunc(search.Terms, lacks) {
			keys = append(keys, key)
		}
	}
	if search.Descending {
		slices.Reverse(keys)
	}
	return keys
}

func (m model) requireDocuments(t require.TestingT, keys []string, docs []Document) {
	require.Len(t, docs, len(keys))
	for i, doc := range docs {
		want := m[keys[i]]
		require.Equal(t, []any{want.Key, want.Time.UTC(), want.Items, string(want.Data)}, []any{doc.Key, doc.Time.UTC(), doc.Items, string(doc.Data)})
	}
}

// Keys and terms are few, and prefixes of each other, so that they collide wherever an encoding lets them.
var (
	anyKey = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 'b', 0xff}), 1, 4), func(b []byte) string { return string(b) })

	anyTerm = rapid.SampledFrom([]string{"", "a", "ab", "a\x00", "\xff", strings.Repeat("long", 900), strings.Repeat("long", 901)})

	anyDocument = rapid.Custom(func(t *rapid.T) Document {
		return Document{
			Key: anyKey.Draw(t, "key"), Time: time.UnixMicro(rapid.Int64Range(0, 20).Draw(t, "time")),
			Terms: rapid.SliceOfN(anyTerm, 0, 6).Draw(t, "terms"), Data: rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
			Items: rapid.IntRange(0, 9).Draw(t, "items"),
		}
	})

	anySearch = rapid.Custom(func(t *rapid.T) Search {
		end := rapid.OneOf(rapid.Just(""), anyKey)
		return Search{
			Terms: rapid.SliceOfN(rapid.SliceOfN(anyTerm, 0, 3), 0, 3).Draw(t, "terms"),
			From:  end.Draw(t, "from"), To: end.Draw(t, "to"), Descending: rapid.Bool().Draw(t, "descending"),
		}
	})
)

func TestCollectionsAgreeWithAModel(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		db, ctx := open(t, url), t.Context()
		neighbour := db.Collection("other", "c")
		put(t, neighbour, Document{Key: "a", Terms: []string{"a"}})

		rapid.Check(t, func(t *rapid.T) {
			finish(t, func() (bool, error) { return db.DeleteApp(ctx, "app") })
			require.Equal(t, 1, countRows(t, db, documentsTable))
			require.Equal(t, 1, countRows(t, db, termsTable))
			c, m, position := db.Collection("app", "c"), model{}, ""

			for step := range rapid.IntRange(1, 6).Draw(t, "steps") {
				docs := rapid.SliceOfN(anyDocument, rapid.SampledFrom([]int{0, 40}).Draw(t, "least"), 80).Draw(t, "put")
				deleted, undo := rapid.SliceOf(anyKey).Draw(t, "delete"), rapid.SampledFrom([]error{nil, nil, errors.New("undo")}).Draw(t, "undo")
				next := fmt.Sprint("\x00\xff", step)
				require.Equal(t, undo, c.Write(ctx, position, next, func(tx *Tx) error {
					require.NoError(t, errors.Join(tx.Put(c, docs...), tx.Delete(c, deleted...)))
					return undo
				}))
				if undo == nil {
					position = next
					for _, doc := range docs {
						m[doc.Key] = doc
					}
					maps.DeleteFunc(m, func(key string, _ Document) bool { return slices.Contains(deleted, key) })
				}

				before := time.UnixMicro(rapid.Int64Range(0, 10).Draw(t, "before"))
				finish(t, func() (bool, error) { return c.Expire(ctx, before, 0) })
				for _, key := range m.find(Search{}) {
					if !m[key].Time.Before(before) {
						break
					}
					delete(m, key)
				}

				for _, search := range rapid.SliceOfN(anySearch, 2, 4).Draw(t, "searches") {
					require.Equal(t, m.find(search), collect(t, c.Keys(ctx, search)))
					m.requireDocuments(t, m.find(search), collect(t, c.Find(ctx, search)))
				}
				asked := rapid.SliceOf(anyKey).Draw(t, "get")
				got, err := c.Get(ctx, asked...)
				require.NoError(t, err)
				m.requireDocuments(t, slices.DeleteFunc(m.find(Search{}), func(key string) bool { return !slices.Contains(asked, key) }), got)

				has := usage(t, c)
				want := Usage{App: "app", Name: "c", Bytes: has.Bytes, Documents: int64(len(m)), Position: position}
				for _, key := range m.find(Search{Descending: true}) {
					want.Items, want.Oldest = want.Items+int64(m[key].Items), m[key].Time
				}
				require.Equal(t, want, has)
			}
			require.NoError(t, c.Update(ctx, func(tx *Tx) error { return tx.Delete(c, m.find(Search{})...) }))
			require.Zero(t, usage(t, c).Bytes)
		})
	})
}
