package database

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
)

var (
	benchMessages = flag.Int("messages", 200_000, "how many messages BenchmarkHistory stores")
	blockBytes    = flag.Int("block", 64<<10, "the size of its blocks; small ones fill the index sooner")
)

const (
	blockMessages = 50
	batchBlocks   = 20
)

func benchEachEngine(b *testing.B, bench func(*testing.B, *DB)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, open(b, testkit.SQLiteURL(b))) })
	// The shared server does not sync.
	b.Run("postgres", func(b *testing.B) { bench(b, open(b, testkit.StartPostgres(b).URL())) })
}

// messageText returns JSON that compresses about sixfold.
func messageText(random *rand.Rand, size int) []byte {
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, `{"id":"%x","url":"https://example.com/hooks/orders","state":"DELIVERED","headers":{"Content-Type":"application/json"},"n":%d}`,
			random.Uint64(), random.IntN(1000))
	}
	return text[:size]
}

func messageTerm(i int) string { return fmt.Sprintf("i:msg_%022d", i) }

// fill writes batches, and reports the time and the disk that each item takes.
func fill(b *testing.B, c *Collection, batches int, batch func(int) []Document) {
	var spent time.Duration
	for i := range batches {
		docs, start := batch(i), time.Now()
		put(b, c, docs...)
		spent += time.Since(start)
	}
	size, err := c.db.Size(b.Context())
	require.NoError(b, err)
	u := usage(b, c)
	b.Run("write", func(b *testing.B) {
		b.ReportMetric(float64(spent.Nanoseconds()/u.Items), "ns/op")
		b.ReportMetric(float64(size/u.Items), "disk-B/op")
		b.ReportMetric(float64(u.Bytes/u.Items), "counted-B/op")
	})
}

func benchFirstPage(b *testing.B, name string, c *Collection, documents int, terms ...[]string) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			found := 0
			for _, err := range c.Find(b.Context(), Search{Terms: terms, Descending: true}) {
				require.NoError(b, err)
				if found++; found == documents {
					break
				}
			}
			require.Equal(b, documents, found)
		}
	})
}

// benchOnce times what cannot be repeated, and reports it for each of so many items.
func benchOnce(b *testing.B, name string, items int, work func()) {
	start := time.Now()
	work()
	spent := time.Since(start)
	b.Run(name, func(b *testing.B) { b.ReportMetric(float64(spent.Nanoseconds())/float64(items), "ns/op") })
}

// BenchmarkHistory stores blocks of 64 KB, each with 50 messages and 60 terms.
// An op of write, scrub and expire is one message.
func BenchmarkHistory(b *testing.B) {
	benchEachEngine(b, func(b *testing.B, db *DB) {
		c, text := db.Collection("app", "history"), messageText(rand.New(rand.NewPCG(1, 1)), batchBlocks**blockBytes)
		fill(b, c, *benchMessages/blockMessages/batchBlocks, func(batch int) (docs []Document) {
			for i := range batchBlocks {
				block := batch*batchBlocks + i
				doc := Document{Key: key(block), Time: time.Unix(int64(block), 0), Items: blockMessages, Data: text[i**blockBytes:][:*blockBytes]}
				for j := range blockMessages {
					doc.Terms = append(doc.Terms, messageTerm(block*blockMessages+j))
				}
				for j := range 10 {
					doc.Terms = append(doc.Terms, fmt.Sprintf("label%d:%d", j, block%(1+j*j)))
				}
				docs = append(docs, doc)
			}
			return docs
		})
		benchFirstPage(b, "newest", c, 2)
		benchFirstPage(b, "rare and common", c, 1, []string{"label0:0"}, []string{messageTerm(7)})
		benchFirstPage(b, "100 blocks of any of three", c, 100, []string{"label9:1", "label8:2", "label7:3"})
		b.Run("scan", func(b *testing.B) {
			b.SetBytes(usage(b, c).Documents * int64(*blockBytes))
			for b.Loop() {
				for _, err := range c.Find(b.Context(), Search{}) {
					require.NoError(b, err)
				}
			}
		})
		benchOnce(b, "scrub", *benchMessages, func() { require.NoError(b, db.Scrub(b.Context())) })
		benchOnce(b, "expire", *benchMessages/10, func() {
			finish(b, func() (bool, error) {
				return c.Expire(b.Context(), time.Unix(int64(*benchMessages/blockMessages/10), 0), 0)
			})
			finish(b, func() (bool, error) { return db.Reclaim(b.Context()) })
		})
	})
}

// BenchmarkDeadLetters stores documents of 1 KB with seven terms each.
func BenchmarkDeadLetters(b *testing.B) {
	benchEachEngine(b, func(b *testing.B, db *DB) {
		c, random := db.Collection("app", "dead-letters"), rand.New(rand.NewPCG(1, 1))
		fill(b, c, 50, func(batch int) (docs []Document) {
			for i := batch * 1000; len(docs) < 1000; i++ {
				doc := Document{Key: key(i), Items: 1, Data: messageText(random, 1024), Terms: []string{messageTerm(i)}}
				for j := range 6 {
					doc.Terms = append(doc.Terms, fmt.Sprintf("label%d:%d", j, i%(1+j*j)))
				}
				docs = append(docs, doc)
			}
			return docs
		})
		benchFirstPage(b, "100 of two terms", c, 100, []string{"label2:1"}, []string{"label5:1"})
	})
}
