package database

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Documents and terms are each a table ordered by one column, "key", so every
// query is a range or a list of keys and leaves the planner nothing to choose:
//
//	documents: collection prefix, document key
//	terms:     collection prefix, term length, term, document key
type table string

const (
	documentsTable table = "documents"
	termsTable     table = "terms"
)

const (
	// MaxKey is the length of the longest key.
	MaxKey = 512
	// MaxData is the size of the largest document, before compression.
	MaxData = 512 << 20

	maxVerbatimTerm = 64 // a longer term is stored as a hash
	hashedTerm      = 16
	encodingWorkers = 2
)

// afterAllKeys sorts after every key.
var afterAllKeys = strings.Repeat("\xff", MaxKey+1)

// The options are constant and valid, so neither constructor fails.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20),
			zstd.WithZeroFrames(true), zstd.WithEncoderConcurrency(2*encodingWorkers))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxData))
		return decoder
	})
)

// row is a document as stored.
type row struct {
	key         []byte // with the collection's prefix
	time        int64  // Unix microseconds
	items       int64
	bytes       int64  // estimated disk, with the terms
	terms, data []byte // compressed
}

func collectionPrefix(id int64) string {
	return string(binary.AppendUvarint(nil, uint64(id)))
}

// encodeTerm puts the length first, so that no term's range holds another's.
func encodeTerm(term string) string {
	if len(term) > maxVerbatimTerm {
		sum := sha256.Sum256([]byte(term))
		term = string(sum[:hashedTerm])
	}
	return string([]byte{byte(len(term))}) + term
}

// packTerms returns the distinct terms, encoded and joined. A document carries
// this list, which spares the terms a second index for deleting them.
func packTerms(terms []string) []byte {
	encoded := make([]string, len(terms))
	for i, term := range terms {
		encoded[i] = encodeTerm(term)
	}
	slices.Sort(encoded)
	return []byte(strings.Join(slices.Compact(encoded), ""))
}

// termKeys returns a document's keys in the terms table.
func termKeys(prefix string, documentKey, packed []byte) [][]byte {
	var keys [][]byte
	for len(packed) > 0 {
		end := min(1+int(packed[0]), len(packed))
		keys = append(keys, slices.Concat([]byte(prefix), packed[:end], documentKey[len(prefix):]))
		packed = packed[end:]
	}
	return keys
}

// compress starts with the room that most documents need. The library would take as much as the data.
func compress(data []byte) []byte {
	return compressor().EncodeAll(data, make([]byte, 0, len(data)/2))
}

func (r row) decompress(column []byte) ([]byte, error) {
	data, err := decompressor().DecodeAll(column, nil)
	if err != nil {
		return nil, fmt.Errorf("the database's document %x is damaged: %w", r.key, err)
	}
	return data, nil
}

// decompressedSize reads the size from the header, which only a tiny document's leaves out.
func decompressedSize(data []byte) int {
	var header zstd.Header
	if header.Decode(data) != nil || !header.HasFCS {
		return len(data)
	}
	return int(min(header.FrameContentSize, MaxData))
}

// encodeDocuments returns rows in the order of their keys. Of documents with one key, the last counts.
func encodeDocuments(prefix string, docs []Document) ([]row, error) {
	latest := make(map[string]*Document, len(docs))
	for i, doc := range docs {
		if len(doc.Key) == 0 || len(doc.Key) > MaxKey {
			return nil, fmt.Errorf("a document's key has %d bytes, and must have 1 to %d", len(doc.Key), MaxKey)
		}
		if len(doc.Data) > MaxData {
			return nil, fmt.Errorf("a document has %d bytes, and may have %d", len(doc.Data), MaxData)
		}
		latest[doc.Key] = &docs[i]
	}
	keys, rows := slices.Sorted(maps.Keys(latest)), make([]row, len(latest))
	// Compressing is half of a write's time, and other writers wait for it.
	var workers sync.WaitGroup
	for first := range min(encodingWorkers, len(keys)) {
		workers.Go(func() {
			for i := first; i < len(keys); i += encodingWorkers {
				doc := latest[keys[i]]
				rows[i] = row{
					key: []byte(prefix + doc.Key), time: doc.Time.UnixMicro(), items: int64(doc.Items),
					terms: compress(packTerms(doc.Terms)), data: compress(doc.Data),
				}
			}
		})
	}
	workers.Wait()
	return rows, nil
}

func decodeDocuments(prefix string, rows []row) ([]Document, error) {
	docs := make([]Document, len(rows))
	for i, r := range rows {
		data, err := r.decompress(r.data)
		if err != nil {
			return nil, err
		}
		docs[i] = Document{Key: string(r.key[len(prefix):]), Time: time.UnixMicro(r.time), Data: data, Items: int(r.items)}
	}
	return docs, nil
}
