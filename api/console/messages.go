package console

import (
	"net/http"

	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/queue"
)

// previewBytes is how much of a body a row shows.
const previewBytes = 160

type messageRow struct {
	history.Found
	Preview string
}

type messageList struct {
	Rows []messageRow
	More *more
}

func searchMessages(p *page) error {
	if id, ok := p.soughtID(); ok {
		p.Redirect(http.StatusSeeOther, root+"/messages/"+escaped(id))
		return nil
	}
	query, err := p.query()
	var list messageList
	if err == nil {
		list, err = p.findMessages(query)
	}
	if err != nil {
		return p.showAgain("messages", "Messages", list, err)
	}
	return p.show("messages", "Messages", list)
}

func (p *page) findMessages(query queue.Query) (list messageList, err error) {
	key, err := p.RedactionKey(p.Ctx())
	if err != nil {
		return list, err
	}
	found, err := history.Search(p.Ctx(), p.App, query)
	for _, f := range found.Items {
		row := messageRow{Found: f}
		// A large body is not worth fetching for a glimpse.
		if body := f.Redaction.RedactBody(key, f.Body); isText(body) {
			row.Preview = shorten(previewBytes, string(body))
		}
		list.Rows = append(list.Rows, row)
	}
	list.More = p.moreAfter(len(list.Rows), found.Cursor)
	return list, err
}
