package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/stats"
)

const (
	// maxGrouped is how many of the newest dead letters the groups are made from.
	maxGrouped   = 2000
	maxGroupRows = 10
)

type deadLetterList struct {
	Total   int64
	Letters []*message.DeadLetter
	More    *more

	Groups  []*failureGroup
	Grouped int
	// Sampled means that there may be more than were grouped.
	Sampled bool
}

// IsCounted reports whether Grouped is the number of all that the filter selects.
func (l *deadLetterList) IsCounted() bool { return l.Grouped > 0 && !l.Sampled }

// cause is what the dead letters of a group share.
type cause struct {
	endpoint
	PullQueue, Failure string
}

type failureGroup struct {
	cause
	Count  int
	Latest time.Time
}

// Filter is the query that selects the group.
func (g *failureGroup) Filter() []string {
	return []string{"host", g.Host, "path", g.Path, "pull", g.PullQueue, "error", g.Failure}
}

func listDeadLetters(p *page) error {
	list, err := p.readDeadLetters()
	if err != nil {
		return p.showAgain("dead-letters", "Dead letters", &list, err)
	}
	return p.show("dead-letters", "Dead letters", &list)
}

func (p *page) readDeadLetters() (list deadLetterList, err error) {
	query, err := p.query()
	if err != nil {
		return list, err
	}
	letters, err := deadletters.List(p.Ctx(), p.App, query)
	if err != nil {
		return list, err
	}
	list.Letters, list.More = letters.Items, p.moreAfter(len(letters.Items), letters.Cursor)

	if query.Cursor == "" {
		if len(letters.Items) == query.Count {
			query.Count, query.Deadline = maxGrouped, time.Now().Add(searchTime/2)
			if letters, err = deadletters.List(p.Ctx(), p.App, query); err != nil {
				return list, err
			}
		}
		list.group(letters)
	}
	_, backlog, err := stats.Totals(p.Ctx(), p.App)
	list.Total = backlog.DeadLetters
	return list, err
}

func (l *deadLetterList) group(newest queue.Page[*message.DeadLetter]) {
	byCause := map[cause]*failureGroup{}
	for _, letter := range newest.Items {
		c := cause{endpointOf(letter.Message), letter.Message.PullQueue, letter.Response.Cause()}
		if byCause[c] == nil {
			byCause[c] = &failureGroup{cause: c, Latest: letter.Message.UpdatedAt}
			l.Groups = append(l.Groups, byCause[c])
		}
		byCause[c].Count++
	}
	slices.SortStableFunc(l.Groups, func(a, b *failureGroup) int { return cmp.Compare(b.Count, a.Count) })
	l.Groups, l.Grouped, l.Sampled = l.Groups[:min(len(l.Groups), maxGroupRows)], len(newest.Items), newest.Cursor != ""
}

// GroupLink leads to the list of a group's dead letters.
func (p *page) GroupLink(g *failureGroup) string {
	return p.With(g.Filter()...)
}

// BulkLink leads to the confirmation of a job on all that the page selects or, if given, on a group of it.
func (p *page) BulkLink(job string, groups ...*failureGroup) string {
	pairs := []string{"do", job}
	for _, g := range groups {
		pairs = append(pairs, g.Filter()...)
	}
	return p.carry(root+"/dead-letters/bulk", pairs...)
}
