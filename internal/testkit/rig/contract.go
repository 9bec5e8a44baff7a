package rig

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/duepost/duepost/api"
)

// contract is the API's OpenAPI file, ready to judge responses. It finds
// operations itself, as the library's routers allow no slash in a parameter.
type contract struct {
	routes []contractRoute // the most specific first
	// These stand in for the operation of a request that has none.
	unrouted, unroutedSvix *routers.Route
}

type contractRoute struct {
	*routers.Route
	pattern *regexp.Regexp
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

var loadContract = sync.OnceValues(func() (*contract, error) {
	spec, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	if err != nil {
		return nil, fmt.Errorf("load openapi.yaml: %w", err)
	}

	c := &contract{unrouted: unroutedRoute(spec, "NotFound"), unroutedSvix: unroutedRoute(spec, "SvixRefused")}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			route := &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation}
			c.routes = append(c.routes, contractRoute{route, pathPattern(route)})
		}
	}
	fixedLength := func(r contractRoute) int { return len(pathParameter.ReplaceAllString(r.Path, "")) }
	slices.SortFunc(c.routes, func(a, b contractRoute) int { return fixedLength(b) - fixedLength(a) })
	return c, nil
})

// unroutedRoute allows 401 and 403 because a catch-all route checks the token
// before it finds that the rest of the path means nothing.
func unroutedRoute(spec *openapi3.T, response string) *routers.Route {
	var responses []openapi3.NewResponsesOption
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone} {
		responses = append(responses, openapi3.WithStatus(status, spec.Components.Responses[response]))
	}
	return &routers.Route{Spec: spec, Path: "an unknown route", Operation: &openapi3.Operation{Responses: openapi3.NewResponses(responses...)}}
}

func pathPattern(route *routers.Route) *regexp.Regexp {
	parameters := slices.Concat(route.Operation.Parameters, route.PathItem.Parameters)
	segments := strings.Split(route.Path, "/")
	for i, segment := range segments {
		switch {
		case !pathParameter.MatchString(segment):
			segments[i] = regexp.QuoteMeta(segment)
		case parameters.GetByInAndName("path", strings.Trim(segment, "{}")).Extensions["x-slashes"] == true:
			segments[i] = ".*"
		default:
			segments[i] = "[^/]*"
		}
	}
	return regexp.MustCompile("(?s)^" + strings.Join(segments, "/") + "$")
}

func (c *contract) route(request *http.Request) *routers.Route {
	path := strings.TrimSuffix(request.URL.Path, "/")
	for _, route := range c.routes {
		if route.Method == request.Method && route.pattern.MatchString(path) {
			return route.Route
		}
	}
	if strings.Contains(path, "/api/v1/") {
		return c.unroutedSvix
	}
	return c.unrouted
}

// check says how reply's status, headers or body depart from the file.
func (c *contract) check(request *http.Request, reply *Reply) error {
	route := c.route(request)
	err := openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 reply.Status,
		Header:                 reply.Header,
		Body:                   io.NopCloser(bytes.NewReader(reply.Body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if err != nil {
		return fmt.Errorf("the %d from %s %s departs from openapi.yaml: %w", reply.Status, request.Method, route.Path, err)
	}
	return nil
}
