package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/stats"
)

const (
	countedAtOnce = 10_000
	appliedAtOnce = 200
)

// bulk is a job on a selection of dead letters, or on all that a filter selects.
// It is counted, confirmed and then done a slice at a time, each a request of its
// own, with how far it has got in the URL.
type bulk struct {
	Verb, Past string
	Count      int64
	// Next is where the next slice is asked for, and Back is the list that the job came from.
	Next, Back        string
	Counting, Working bool

	do    func(p *page, selection message.Selection, ids []string) (done int, err error)
	ids   []string
	query queue.Query
}

var bulkJobs = map[string]bulk{
	"replay": {Verb: "Replay", Past: "Replayed", do: func(p *page, selection message.Selection, ids []string) (int, error) {
		letters, err := deadletters.GetAll(p.Ctx(), p.App, ids...)
		if err != nil {
			return 0, err
		}
		options := p.asTheyWere()
		options.Selection = selection
		replayed, err := deadletters.RetryAll(p.Ctx(), p.Caller, letters, options)
		return len(replayed), err
	}},
	"delete": {Verb: "Delete", Past: "Deleted", do: func(p *page, selection message.Selection, ids []string) (int, error) {
		return deadletters.DeleteSelected(p.Ctx(), p.Caller, selection, ids)
	}},
}

func (p *page) readBulk() (*bulk, error) {
	b, known := bulkJobs[p.field("do")]
	if !known {
		return nil, route.Invalid("do: must be replay or delete")
	}
	var err error
	if b.query, err = p.query(); err != nil {
		return nil, err
	}
	b.query.Order, b.ids = queue.OldestFirst, p.QueryArray("id")
	b.Back = p.console.local(cmp.Or(p.field("back"), p.carry(root+"/dead-letters", "do", "", "id", "", "selection", "", "count", "")))
	b.Count, _ = strconv.ParseInt(p.field("count"), 10, 64) // none is zero
	if slices.Contains(b.ids, "") {
		return nil, route.Invalid("a dead letter's id is missing")
	}
	if len(b.ids) > appliedAtOnce {
		return nil, route.Invalid("at most %d dead letters can be selected at once; use a filter", appliedAtOnce)
	}
	return &b, nil
}

func (b *bulk) isSelection(p *page) bool {
	return len(b.ids) > 0 || p.field("selection") != ""
}

// confirmBulk counts. It also fixes the filter's end, so that what fails from now on is left alone.
func confirmBulk(p *page) error {
	b, err := p.readBulk()
	if err != nil {
		return err
	}
	if b.isSelection(p) {
		b.Count, b.Next = int64(len(b.ids)), p.Here()
		return p.show("bulk", b.Verb+" dead letters", b)
	}

	now, err := p.App.Now(p.Ctx())
	if err != nil {
		return err
	}
	if to := &b.query.Filter.To; to.IsZero() || to.After(now) {
		*to = now.Add(-time.Millisecond)
	}
	cursor, err := b.count(p)
	if err != nil {
		return err
	}
	b.Counting, b.Next = cursor != "", p.With("to", b.query.Filter.To.UTC().Format(time.RFC3339Nano), "cursor", cursor, "count", "", "back", b.Back)
	if b.Counting {
		b.Next += "&count=" + strconv.FormatInt(b.Count, 10)
	}
	return p.show("bulk", b.Verb+" dead letters", b)
}

func (b *bulk) count(p *page) (cursor string, err error) {
	if !p.IsFiltered() {
		_, backlog, err := stats.Totals(p.Ctx(), p.App)
		b.Count = backlog.DeadLetters
		return "", err
	}
	b.query.Count = countedAtOnce
	letters, err := deadletters.List(p.Ctx(), p.App, b.query)
	b.Count += int64(len(letters.Items))
	return letters.Cursor, err
}

func applyBulk(p *page) error {
	b, err := p.readBulk()
	if err != nil {
		return err
	}
	cursor, err := b.apply(p)
	summary := fmt.Sprintf("%s %s.", b.Past, plural(b.Count, "dead letter"))
	if err != nil {
		status, text := p.Explain(err)
		return p.finish(b.Back, "", route.Errorf(status, "%s Then it stopped: %s", summary, text))
	}
	if cursor == "" {
		return p.finish(b.Back, summary, nil)
	}
	b.Working, b.Next = true, p.With("cursor", cursor, "count", strconv.FormatInt(b.Count, 10))
	return p.show("bulk", b.Verb+" dead letters", b)
}

func (b *bulk) apply(p *page) (cursor string, err error) {
	selection := message.SelectionOf(b.ids)
	if !b.isSelection(p) {
		if b.query.Filter.To.IsZero() {
			return "", route.Invalid("the job was not confirmed")
		}
		b.query.Count = appliedAtOnce
		letters, err := deadletters.List(p.Ctx(), p.App, b.query)
		if err != nil {
			return "", err
		}
		b.ids, cursor, selection = deadletters.IDs(letters.Items), letters.Cursor, b.query.Filter.Selection()
	}
	done, err := b.do(p, selection, b.ids)
	b.Count += int64(done)
	return cursor, err
}
