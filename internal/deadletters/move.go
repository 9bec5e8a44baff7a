package deadletters

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// A transaction ends at this many letters, or once they and their bodies have this many bytes.
	lettersPerMove = 2048
	bytesPerMove   = 8 << 20
	// tombstoneGrace is how long a caller may take over a letter without having to read it again.
	tombstoneGrace = 3 * time.Second
)

// Move takes a bounded step of moving dead letters to the database, and of deleting there
// those that have been removed. It reports whether more is due. It does nothing while
// another node is at it, though any number could work at once and stop anywhere.
func (k Kind) Move(ctx context.Context, app *apps.App) (more bool, err error) {
	return (&move{app: app, kind: k, grace: tombstoneGrace}).run(ctx)
}

// MoveAll does all that Move has to do in every list, without giving way to other nodes.
func MoveAll(ctx context.Context, app *apps.App) (err error) {
	for _, kind := range Kinds {
		for more := true; more && err == nil; {
			more, err = (&move{app: app, kind: kind, force: true}).run(ctx)
		}
	}
	return err
}

// move is one step of Move.
type move struct {
	app   *apps.App
	kind  Kind
	force bool
	grace time.Duration

	collection *database.Collection
	owner      Owner
	token      string
	position   string
	epoch      int64

	tombstones []string
	letters    []settlement
	documents  []database.Document
	blobs      []*message.Blob
	bytes      int
}

// settlement is a letter as lua/settle_move.lua takes it.
type settlement struct {
	ID   string `msgpack:"id"`
	Note any    `msgpack:"note,omitempty"`
}

// movePage is the result of lua/begin_move.lua.
type movePage struct {
	Busy    bool `msgpack:"busy"`
	Letters []struct {
		ID       string     `msgpack:"id"`
		Response string     `msgpack:"response"`
		View     queue.View `msgpack:"view"`
	} `msgpack:"letters"`
	Tombstones []string `msgpack:"tombstones"`
	After      string   `msgpack:"after"`
	More       bool     `msgpack:"more"`
	Epoch      int64    `msgpack:"epoch"`
}

func (m *move) run(ctx context.Context) (more bool, err error) {
	if m.collection = m.kind.Collection(m.app); m.collection == nil {
		return false, nil
	}
	// The position is read first, and every write changes it. So letters read from the
	// store cannot be written after another mover has deleted them.
	usage, err := m.collection.Usage(ctx)
	if err != nil {
		return false, err
	}
	m.token, m.position, m.owner = message.NewID(""), usage.Position, *owners.Of(m.app.Store())

	more, busy, err := m.read(ctx, usage.Documents)
	if busy {
		return false, nil
	}
	// Deleting is settled apart, as it is what makes room in a full database.
	hadTombstones := len(m.tombstones) > 0
	if err == nil {
		err = m.deleteRemoved(ctx)
	}
	if err == nil {
		err = m.put(ctx)
	}
	moreSpent, releaseErr := m.settle(ctx, map[string]any{"release": m.token})
	if errors.Is(err, database.ErrMoved) {
		return true, releaseErr
	}
	return more || hadTombstones || moreSpent, cmp.Or(err, releaseErr)
}

// read gathers a transaction's worth of letters.
func (m *move) read(ctx context.Context, documents int64) (more, busy bool, err error) {
	input := map[string]any{"kind": m.kind, "token": m.token, "force": m.force, "documents": documents}
	for first := true; ; first = false {
		var page movePage
		if err := m.app.RunScript(ctx, beginMoveScript, input, &page); err != nil || page.Busy {
			return false, page.Busy, err
		}
		if first {
			m.tombstones, m.epoch = page.Tombstones, page.Epoch
		}
		for _, next := range page.Letters {
			if len(m.documents) == lettersPerMove || m.bytes >= bytesPerMove {
				return true, false, nil
			}
			document, letter := queue.LetterDocument(next.ID, &next.View, next.Response)
			if err := m.add(ctx, document, letter); err != nil {
				return false, false, err
			}
		}
		if input["after"] = page.After; !page.More || len(m.letters) >= lettersPerMove {
			return page.More, false, nil
		}
	}
}

func (m *move) add(ctx context.Context, document database.Document, letter *message.DeadLetter) (err error) {
	var handover Handover
	if letter.Message.IsOwned() && m.owner != nil {
		if handover, err = m.owner.Handover(ctx, m.app, letter); err != nil {
			return err
		}
	}
	m.letters = append(m.letters, settlement{letter.ID, handover.Note})
	document.Terms = append(document.Terms, handover.Terms...)
	m.documents, m.bytes = append(m.documents, document), m.bytes+len(document.Data)
	if blob := letter.Message.Blob; blob != nil && !slices.ContainsFunc(m.blobs, func(b *message.Blob) bool { return b.ID == blob.ID }) {
		m.blobs, m.bytes = append(m.blobs, blob), m.bytes+blob.Size
	}
	return nil
}

func (m *move) put(ctx context.Context) error {
	if len(m.documents) > 0 {
		err := m.write(ctx, func(tx *database.Tx) error {
			if err := queue.CopyBlobs(ctx, m.app, tx, m.blobs...); err != nil {
				return err
			}
			return tx.Put(m.collection, m.documents...)
		})
		if err != nil {
			return err
		}
	}
	for letters := range slices.Chunk(m.letters, redisx.ScriptLimit.Count) {
		if _, err := m.settle(ctx, map[string]any{"letters": letters}); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) deleteRemoved(ctx context.Context) error {
	if len(m.tombstones) == 0 {
		return nil
	}
	var blobs []string
	err := m.write(ctx, func(tx *database.Tx) error {
		for ids := range slices.Chunk(m.tombstones, redisx.ScriptLimit.Count) {
			freed, err := m.delete(ctx, tx, keysOf(ids))
			if blobs = append(blobs, freed...); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(m.tombstones, redisx.ScriptLimit.Count) {
		if _, err := m.settle(ctx, map[string]any{"tombstones": ids}); err != nil {
			return err
		}
	}
	return queue.DropBlobs(ctx, m.app, blobs...)
}

// delete deletes documents, and returns the blobs that they named.
func (m *move) delete(ctx context.Context, tx *database.Tx, keys []string) (blobs []string, err error) {
	documents, err := m.collection.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if blob := queue.LetterIn(document).Message.Blob; blob != nil {
			blobs = append(blobs, blob.ID)
		}
	}
	return blobs, tx.Delete(m.collection, keys...)
}

// write runs a transaction, unless another mover has written since this one began. The position counts them.
func (m *move) write(ctx context.Context, write func(*database.Tx) error) error {
	from := m.position
	count, _ := strconv.ParseUint(from, 10, 64) // zero at first
	m.position = strconv.FormatUint(count+1, 10)
	return m.collection.Write(ctx, from, m.position, write)
}

func (m *move) settle(ctx context.Context, input map[string]any) (moreSpent bool, err error) {
	input["kind"], input["epoch"], input["grace"] = m.kind, m.epoch, m.grace.Milliseconds()
	err = m.app.RunScript(ctx, settleMoveScript, input, &moreSpent)
	return moreSpent, err
}

// CountMoved returns how many letters of all lists only the database has. It asks only the store.
func CountMoved(ctx context.Context, app *apps.App) (count int64, err error) {
	for _, kind := range Kinds {
		marks, err := kind.readMarks(ctx, app)
		if count += marks.moved; err != nil {
			return 0, err
		}
	}
	return count, nil
}

// ForgetMoved gives up every list's letters that only the database had, after it has been
// lost for good, and returns how many they were. Those in the store move to the next one.
func ForgetMoved(ctx context.Context, app *apps.App) (lost int64, err error) {
	err = app.RunScript(ctx, forgetMovedScript, Kinds, &lost)
	return lost, err
}
