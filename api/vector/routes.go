// Package vector serves Upstash Vector's REST API, and the routes that manage its indexes.
package vector

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/vector"
)

// effect is what a call does to the server.
type effect int

const (
	reads effect = iota
	// remembers is a read that keeps its place in the store.
	remembers
	writes
	deletes
)

// call is one call of the protocol. serve returns its result.
type call struct {
	serve       func(*route.Call, vector.Namespace) (any, error)
	effect      effect
	inNamespace bool
}

var calls = map[string]call{
	"upsert":               {upsert, writes, true},
	"upsert-data":          {upsertData, writes, true},
	"update":               {update, writes, true},
	"delete":               {deleteItems, deletes, true},
	"reset":                {reset, deletes, true},
	"delete-namespace":     {deleteNamespace, deletes, true},
	"rename-namespace":     {renameNamespace, writes, false},
	"query":                {query, reads, true},
	"query-data":           {refuseEmbedding, reads, true},
	"fetch":                {fetch, reads, true},
	"range":                {readRange, reads, true},
	"random":               {random, reads, true},
	"info":                 {info, reads, false},
	"list-namespaces":      {listNamespaces, reads, false},
	"resumable-query":      {startQuery, remembers, true},
	"resumable-query-data": {refuseEmbedding, reads, true},
	"resumable-query-next": {resumeQuery, remembers, false},
	"resumable-query-end":  {endQuery, remembers, false},
}

// Mount adds the routes to root.
func Mount(root gin.IRoutes, gate *route.Gate) {
	root.GET("/v1/vector-indexes", gate.Require(auth.KV|auth.Read, listIndexes))
	root.GET("/v1/vector-indexes/:index", gate.Require(auth.KV|auth.Read, getIndex))
	root.PUT("/v1/vector-indexes/:index", gate.Require(auth.KV, putIndex, route.Body))
	root.DELETE("/v1/vector-indexes/:index", gate.Require(auth.KV, deleteIndex))

	root.Match([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, "/vector/:index/*call",
		func(c *gin.Context) { c.Set(route.StatusInErrors, true) },
		gate.Require(auth.KV|auth.Read, func(c *route.Call) error { return serve(c, gate.IsHeld) }, route.Body, route.ParametersWhere(isResetAll)))
}

// called splits the end of the path. The SDK does not escape a namespace's slashes.
func called(c *route.Call) (name, namespace string) {
	name, namespace, _ = strings.Cut(strings.TrimPrefix(c.Param("call"), "/"), "/")
	return name, namespace
}

func isResetAll(c *route.Call, parameter string) bool {
	name, _ := called(c)
	return name == "reset" && parameter == "all"
}

func serve(c *route.Call, isHeld bool) error {
	name, namespace := called(c)
	call, known := calls[name]
	switch method := c.Request.Method; {
	case !known:
		return route.Errorf(http.StatusNotFound, "no such call: %.60q; an index's URL is /vector/<index>, and the call follows it", name)
	case namespace != "" && !call.inNamespace:
		return route.Invalid("%s takes no namespace in its path", name)
	case method == http.MethodGet && call.effect >= writes, method == http.MethodDelete && call.effect != deletes:
		return route.Errorf(http.StatusMethodNotAllowed, "%s takes POST", name)
	case isHeld && call.effect != reads:
		return route.ErrHeld
	case call.effect >= writes:
		if err := c.Require(auth.KV); err != nil { // before the body is read
			return err
		}
	}
	result, err := call.serve(c, vector.Namespace{Index: c.Param("index"), Name: namespace})
	if errors.Is(err, vector.ErrDimension) {
		return route.Errorf(http.StatusUnprocessableEntity, "%w", err)
	} else if err != nil {
		return err
	}
	return c.OK(gin.H{"result": result})
}
