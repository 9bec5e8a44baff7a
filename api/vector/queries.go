package vector

import (
	"cmp"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/vector"
)

const (
	defaultTopK    = 10
	defaultMaxIdle = 3600
)

type queryJSON struct {
	flagsJSON
	Vector components `json:"vector"`
	TopK   *int       `json:"topK"`
	Filter string     `json:"filter"`

	Data              *string `json:"data"`
	SparseVector      *sparse `json:"sparseVector"`
	WeightingStrategy *sparse `json:"weightingStrategy"`
	FusionAlgorithm   *sparse `json:"fusionAlgorithm"`
	QueryMode         *sparse `json:"queryMode"`
}

func (q *queryJSON) query() (vector.Query, error) {
	if q.Data != nil {
		return vector.Query{}, errEmbedding
	}
	return vector.Query{Vector: q.Vector, TopK: *cmp.Or(q.TopK, new(defaultTopK)), Filter: q.Filter, Include: q.include()}, nil
}

func query(c *route.Call, namespace vector.Namespace) (any, error) {
	in, many, err := route.BindOneOrMany[queryJSON](c, vector.MaxQueries)
	if err != nil {
		return nil, err
	} else if len(in) == 0 && !many {
		return nil, route.Invalid("the body must be a query or a list of queries")
	}
	queries := make([]vector.Query, len(in))
	for i := range in {
		if queries[i], err = in[i].query(); err != nil {
			return nil, err
		}
	}
	found, err := vector.Search(c.Ctx(), c.Caller, namespace, queries...)
	results := make([][]*itemJSON, len(found))
	for i, hits := range found {
		results[i] = renderHits(hits)
	}
	if len(results) == 1 { // even for a list of one, as the SDK expects
		return results[0], err
	}
	return results, err
}

func startQuery(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		queryJSON
		MaxIdle int `json:"maxIdle"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	query, err := in.query()
	if err != nil {
		return nil, err
	}
	id, hits, err := vector.StartQuery(c.Ctx(), c.Caller, namespace, query, cmp.Or(in.MaxIdle, defaultMaxIdle))
	return gin.H{"uuid": id, "scores": renderHits(hits)}, err
}

func resumeQuery(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		UUID        string `json:"uuid"`
		AdditionalK int    `json:"additionalK"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	hits, err := vector.ResumeQuery(c.Ctx(), c.Caller, namespace.Index, in.UUID, in.AdditionalK)
	return renderHits(hits), err
}

func endQuery(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		UUID string `json:"uuid"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	return success, vector.EndQuery(c.Ctx(), c.Caller, namespace.Index, in.UUID)
}
