package workflow

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// maxRenderedData is how much of a history's data keeps its JSON. What follows is rendered each time.
const maxRenderedData = 4 << 20

// liveHistory is a live run's entries as of one moment. Each delivery needs them
// all, so a node caches them, and reads and renders only the ones that are new.
// It never changes: a later one shares its entries.
type liveHistory struct {
	name    historyName
	edition edition
	entries []*liveEntry
	// last is the last entry as the store has it.
	last string
}

// edition changes whenever a history does in any way but by growing.
type edition struct {
	// stored is when the run was put in the store, which an import does anew. It is
	// empty if a node that does not record it did so.
	stored string
	// firstID changes when the SDK repeats the trigger.
	firstID string
}

type liveEntry struct {
	Entry
	soFar    totals
	rendered atomic.Pointer[rendering]
}

// rendering is an entry's JSON. An entry has one only if all before it do.
type rendering struct {
	json      []byte
	sizeSoFar int
}

// totals sum up a history, as far as one of its entries.
type totals struct {
	size       int // of the data and the names
	inMemory   int // without any JSON
	highest    int
	results    int // the payload counts as one
	overflowed bool
}

func (t totals) with(e *Entry) totals {
	t.size, t.highest, t.overflowed = t.size+e.Data.Size+len(e.Name), max(t.highest, e.Step), t.overflowed || isOverflowed(*e)
	t.inMemory += entryOverhead + len(e.Name) + len(e.Data.Inline)
	if !e.Plan {
		t.results++
	}
	return t
}

// readLive returns a run without its entries, and its history as of the same
// moment. A run that is not live is ErrRunEnded.
func readLive(ctx context.Context, app *apps.App, key string) (*Run, *liveHistory, error) {
	name := historyName{app, key}
	run, history, err := name.cache().get(name).readOn(ctx)
	if errors.Is(err, errRewritten) {
		run, history, err = (&liveHistory{name: name}).readOn(ctx)
	}
	if err != nil {
		name.cache().forget(name)
		return nil, nil, err
	}
	name.cache().keep(history)
	return run, history, nil
}

var errRewritten = errors.New("the history in the store does not go on from the cached one")

// readOn reads what follows h. It reads h's last entry again, since a store that
// has lost its latest writes may have put another there. No two are alike, as each
// has its message's id and the time at which it was appended.
func (h *liveHistory) readOn(ctx context.Context) (*Run, *liveHistory, error) {
	app, key := h.name.app, h.name.key
	replies, err := app.Snapshot(ctx,
		append(readRun(app, key), "stored", "step:0"),
		redisx.Command{"LRANGE", app.Key("run-log:" + key), max(len(h.entries)-1, 0), -1})
	if err != nil {
		return nil, nil, err
	}
	run, err := decodeRun(replies[0])
	if err != nil {
		return nil, nil, err
	} else if run == nil || run.Phase != Running {
		return nil, nil, ErrRunEnded
	}
	fields, _ := replies[0].Strings()
	current := edition{stored: fields[len(fields)-2], firstID: fields[len(fields)-1]}
	packed, _ := replies[1].Strings()
	if len(h.entries) > 0 {
		if current != h.edition || len(packed) == 0 || packed[0] != h.last {
			return nil, nil, errRewritten
		}
		packed = packed[1:]
	}
	longer, err := h.followedBy(packed, current)
	return run, longer, err
}

func (h *liveHistory) followedBy(packed []string, current edition) (*liveHistory, error) {
	longer := &liveHistory{name: h.name, edition: current, entries: slices.Clip(h.entries), last: h.last}
	soFar := h.totals()
	for _, longer.last = range packed {
		e := &liveEntry{}
		if err := redisx.Decode(longer.last, &e.Entry); err != nil {
			return nil, err
		}
		if e.Data.Blob != "" {
			e.Data.document = h.name.key + "/" + entryName(len(longer.entries))
		}
		soFar = soFar.with(&e.Entry)
		e.soFar, longer.entries = soFar, append(longer.entries, e)
	}
	return longer, nil
}

// upTo returns the entries as far as the one that a message delivers, or none.
func (h *liveHistory) upTo(messageID string) []*liveEntry {
	for place, e := range slices.Backward(h.entries) {
		if e.MessageID == messageID {
			return h.entries[:place+1]
		}
	}
	return nil
}

// write writes the first count entries as a JSON array.
func (h *liveHistory) write(ctx context.Context, w io.Writer, count int) error {
	defer h.name.cache().keep(h)  // so that what has been rendered is counted
	_, _ = io.WriteString(w, "[") // a failure shows in the next write too
	size := 0
	for i, e := range h.entries[:count] {
		rendered, err := e.render(ctx, h.name.app, size)
		if err != nil {
			return err
		}
		if size += len(rendered); i > 0 {
			_, _ = io.WriteString(w, ",")
		}
		if _, err := w.Write(rendered); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, "]")
	return err
}

// body returns the first count entries as a delivery carries them.
func (h *liveHistory) body(ctx context.Context, count int) ([]byte, error) {
	rendered, size := renderedPart(h.entries[:count])
	size += len("[]") + count*len(",")
	for _, e := range h.entries[rendered:count] {
		size += entryOverhead + base64.StdEncoding.EncodedLen(e.Data.Size)
	}
	body := bytes.NewBuffer(make([]byte, 0, size))
	err := h.write(ctx, body, count)
	return body.Bytes(), err
}

// renderedPart returns how many entries have kept their JSON, and its size.
func renderedPart(entries []*liveEntry) (count, size int) {
	for place, e := range slices.Backward(entries) {
		if kept := e.rendered.Load(); kept != nil {
			return place + 1, kept.sizeSoFar
		}
	}
	return 0, 0
}

// memory is about how many bytes the history holds.
func (h *liveHistory) memory() int {
	_, rendered := renderedPart(h.entries)
	return h.totals().inMemory + rendered + len(h.last)
}

func (h *liveHistory) totals() totals {
	if len(h.entries) == 0 {
		return totals{}
	}
	return h.entries[len(h.entries)-1].soFar
}

func (e *liveEntry) render(ctx context.Context, app *apps.App, sizeBefore int) ([]byte, error) {
	if kept := e.rendered.Load(); kept != nil {
		return kept.json, nil
	}
	entry, err := RenderEntry(ctx, app, e.Entry)
	if err != nil {
		return nil, err
	}
	rendered := toJSON(entry)
	if e.soFar.size <= maxRenderedData {
		e.rendered.Store(&rendering{rendered, sizeBefore + len(rendered)})
	}
	return rendered, nil
}

// WriteHistory writes the history of the live run with an id, for an SDK whose
// delivery came without it. Nothing in it is redacted.
func WriteHistory(ctx context.Context, app *apps.App, id string, w io.Writer) error {
	key, err := app.Do(ctx, "HGET", app.Key("run-keys"), id).Text()
	if errors.Is(err, redisx.ErrNotFound) {
		return ErrRunEnded
	} else if err != nil {
		return err
	}
	_, history, err := readLive(ctx, app, key)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, maxSentHistory)
	if err := history.write(ctx, buffered, len(history.entries)); err != nil {
		return err
	}
	return buffered.Flush()
}
