package vector

import (
	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/vector"
)

func fetch(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		flagsJSON
		IDs    []text `json:"ids"`
		Prefix string `json:"prefix"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	items, err := vector.Fetch(c.Ctx(), c.Caller, namespace, texts(in.IDs), in.Prefix, in.include())
	return renderItems(items), err
}

func readRange(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		flagsJSON
		Cursor text   `json:"cursor"`
		Limit  int    `json:"limit"`
		Prefix string `json:"prefix"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	items, next, err := vector.Range(c.Ctx(), c.Caller, namespace, string(in.Cursor), in.Prefix, in.Limit, in.include())
	return gin.H{"nextCursor": next, "vectors": renderItems(items)}, err
}

func random(c *route.Call, namespace vector.Namespace) (any, error) {
	if err := takeNothing(c); err != nil {
		return nil, err
	}
	item, err := vector.Random(c.Ctx(), c.Caller, namespace)
	return renderItem(item), err
}

func info(c *route.Call, namespace vector.Namespace) (any, error) {
	if err := takeNothing(c); err != nil {
		return nil, err
	}
	index, err := vector.Describe(c.Ctx(), c.Caller, namespace.Index)
	namespaces := gin.H{}
	for _, part := range index.Namespaces {
		namespaces[part.Name] = gin.H{"vectorCount": part.Vectors, "pendingVectorCount": 0}
	}
	return gin.H{
		"vectorCount": index.Vectors, "pendingVectorCount": 0, "indexSize": index.Bytes, "namespaces": namespaces,
		"dimension": index.Dimension, "similarityFunction": index.Similarity, "indexType": "DENSE",
		"denseIndex": gin.H{"dimension": index.Dimension, "similarityFunction": index.Similarity},
	}, err
}

func listNamespaces(c *route.Call, namespace vector.Namespace) (any, error) {
	if err := takeNothing(c); err != nil {
		return nil, err
	}
	index, err := vector.Describe(c.Ctx(), c.Caller, namespace.Index)
	names := make([]string, len(index.Namespaces))
	for i, part := range index.Namespaces {
		names[i] = part.Name
	}
	return names, err
}
