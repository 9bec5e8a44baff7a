package route

import (
	"encoding/json"
	"fmt"
	"iter"

	"github.com/duepost/duepost/internal/queue"
)

// Render turns a stored thing into its JSON form. It may load a large body,
// which is why lists are written one item at a time.
type Render[T, J any] func(*Call, T) (J, error)

// One answers with a single thing, unless err says that it could not be had.
func One[T, J any](c *Call, item T, err error, render Render[T, J]) error {
	if err != nil {
		return err
	}
	rendered, err := render(c, item)
	if err != nil {
		return err
	}
	return c.OK(rendered)
}

// StreamList answers with a JSON array.
func StreamList[T, J any](c *Call, items iter.Seq2[T, error], render Render[T, J]) error {
	return streamArray(c, "[", items, render, "]")
}

// StreamPage answers with {"<name>": […], "cursor": "…"}; the last page has no cursor.
func StreamPage[T, J any](c *Call, name string, page queue.Page[T], render Render[T, J]) error {
	closing := "]}"
	if page.Cursor != "" {
		closing = fmt.Sprintf(`],"cursor":%q}`, page.Cursor)
	}
	return streamArray(c, fmt.Sprintf(`{%q:[`, name), Each(page.Items, nil), render, closing)
}

// Each yields the items that a call returned, or its error.
func Each[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			var none T
			yield(none, err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// streamArray writes nothing before its first item is ready, so that an early
// failure still gets a proper answer.
func streamArray[T, J any](c *Call, opening string, items iter.Seq2[T, error], render Render[T, J], closing string) error {
	c.Header("Content-Type", "application/json; charset=utf-8")
	separator := ""
	for item, err := range items {
		if err != nil {
			return err
		}
		rendered, err := render(c, item)
		if err != nil {
			return err
		}
		_, _ = c.Writer.WriteString(opening + separator) // a failure shows in the next write too
		if err := json.NewEncoder(c.Writer).Encode(rendered); err != nil {
			return err
		}
		opening, separator = "", ","
	}
	_, err := c.Writer.WriteString(opening + closing)
	return err
}
