package client

import (
	"context"
	"encoding/json"
	"net/http"
)

const vectorIndexPath = "/v1/vector-indexes/%s"

// VectorIndex is an index, and how much it holds.
type VectorIndex struct {
	Name, Similarity   string
	Dimension          int
	VectorCount, Bytes int64

	// Raw is the index as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (v *VectorIndex) UnmarshalJSON(data []byte) error {
	type fields VectorIndex
	return decodeKeeping(data, (*fields)(v), &v.Raw)
}

// VectorIndexes returns every index, by name.
func (c *Client) VectorIndexes(ctx context.Context) ([]VectorIndex, error) {
	var list struct{ Indexes []VectorIndex }
	err := c.call(ctx, http.MethodGet, "/v1/vector-indexes", nil, &list)
	return list.Indexes, err
}

// VectorIndex returns one index.
func (c *Client) VectorIndex(ctx context.Context, name string) (index VectorIndex, err error) {
	err = c.callNamed(ctx, http.MethodGet, vectorIndexPath, name, nil, &index)
	return index, err
}

// CreateVectorIndex makes an index, unless it exists with these settings.
func (c *Client) CreateVectorIndex(ctx context.Context, name string, dimension int, similarity string) (index VectorIndex, err error) {
	err = c.callNamed(ctx, http.MethodPut, vectorIndexPath, name, map[string]any{"dimension": dimension, "similarity": similarity}, &index)
	return index, err
}

// DeleteVectorIndex removes an index and its vectors, if it exists.
func (c *Client) DeleteVectorIndex(ctx context.Context, name string) error {
	return c.callNamed(ctx, http.MethodDelete, vectorIndexPath, name, nil, nil)
}
