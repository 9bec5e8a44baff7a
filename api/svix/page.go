package svix

import "github.com/duepost/duepost/internal/webhooks"

type pageJSON[J any] struct {
	Data         []J     `json:"data"`
	Iterator     *string `json:"iterator"`
	PrevIterator *string `json:"prevIterator"`
	Done         bool    `json:"done"`
}

// list answers with the page that the query asks for, unless any of the query was a mistake.
func list[T, J any](c *call, toJSON func(T) J, read func(webhooks.Paging) (webhooks.Page[T], error)) (reply, error) {
	paging := c.query.paging()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	page, err := read(paging)
	data := make([]J, len(page.Items))
	for i, item := range page.Items {
		data[i] = toJSON(item)
	}
	return ok(pageJSON[J]{data, orNull(page.Iterator), orNull(page.Previous), page.Done}), err
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// orEmpty keeps a map that typed SDKs require from being null.
func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}
