package admin

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/queue"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000

	// cursorPrefix tells a cursor from other text that happens to be base64.
	cursorPrefix = "after "
)

// pageParameters are what a list takes.
var pageParameters = route.Parameters("count", "cursor")

// pageOf returns the page of items, ordered by key, that the call asks for. A cursor
// holds a key, so that a removal between two pages makes neither skip an item.
func pageOf[T any](c *route.Call, items []T, key func(T) string) (page queue.Page[T], _ error) {
	size, err := pageSize(c)
	if err != nil {
		return page, err
	}
	if cursor := c.Query("cursor"); cursor != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(cursor)
		last, prefixed := strings.CutPrefix(string(decoded), cursorPrefix)
		if err != nil || !prefixed {
			return page, route.Invalid("cursor: pass the one that the last page gave")
		}
		items = slices.DeleteFunc(items, func(item T) bool { return key(item) <= last })
	}
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	page.Items = items[:min(size, len(items))]
	if len(items) > size {
		page.Cursor = base64.RawURLEncoding.EncodeToString([]byte(cursorPrefix + key(items[size-1])))
	}
	return page, nil
}

// pageSize reads count. As in the other lists, more than the most counts as the most.
func pageSize(c *route.Call) (int, error) {
	text, given := c.GetQuery("count")
	if !given {
		return defaultPageSize, nil
	}
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < 1 {
		return 0, route.Invalid("count: %.40q is not a whole number above 0", text)
	}
	return min(count, maxPageSize), nil
}
