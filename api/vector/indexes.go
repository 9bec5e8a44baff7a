package vector

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/vector"
)

type indexJSON struct {
	Name        string `json:"name"`
	Dimension   int    `json:"dimension"`
	Similarity  string `json:"similarity"`
	VectorCount int64  `json:"vectorCount"`
	Bytes       int64  `json:"bytes"`
}

func renderIndex(_ *route.Call, index vector.Index) (indexJSON, error) {
	return indexJSON{index.Name, index.Dimension, string(index.Similarity), index.Vectors, index.Bytes}, nil
}

func listIndexes(c *route.Call) error {
	indexes, err := vector.ListIndexes(c.Ctx(), c.Caller)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "indexes", queue.Page[vector.Index]{Items: indexes}, renderIndex)
}

func getIndex(c *route.Call) error {
	index, err := vector.GetIndex(c.Ctx(), c.Caller, c.Param("index"))
	return route.One(c, index, err, renderIndex)
}

func putIndex(c *route.Call) error {
	var in struct {
		Dimension  int    `json:"dimension"`
		Similarity string `json:"similarity"`
	}
	if err := c.BindBody(&in); err != nil {
		return err
	}
	index, err := vector.CreateIndex(c.Ctx(), c.Caller, c.Param("index"), in.Dimension, in.Similarity)
	return route.One(c, index, err, renderIndex)
}

func deleteIndex(c *route.Call) error {
	return c.Done(vector.DeleteIndex(c.Ctx(), c.Caller, c.Param("index")))
}
