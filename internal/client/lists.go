package client

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// pages yields the items of every page of a list, or else one error.
func pages[T any](ctx context.Context, c *Client, path string, filter url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for query := filter; ; {
			var page struct {
				Logs, Messages, Schedules, Apps, Tokens, Entries []T // a route has one of them
				Cursor                                           string
			}
			if err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page); err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range slices.Concat(page.Logs, page.Messages, page.Schedules, page.Apps, page.Tokens, page.Entries) {
				if !yield(item, nil) {
					return
				}
			}
			if page.Cursor == "" {
				return
			}
			query = with(filter, url.Values{"cursor": {page.Cursor}})
		}
	}
}

func with(filter, more url.Values) url.Values {
	merged := url.Values{}
	maps.Copy(merged, filter)
	maps.Copy(merged, more)
	return merged
}

// decodeKeeping decodes data into fields, and keeps all of it in raw.
func decodeKeeping(data []byte, fields any, raw *json.RawMessage) error {
	*raw = bytes.Clone(data)
	return json.Unmarshal(data, fields)
}
