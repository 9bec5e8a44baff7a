package api_test

import (
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api"
	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestTheOpenAPIFileIsServedToAnyoneAndIsValid(t *testing.T) {
	t.Parallel()
	served := rig.New(t).As("").Get("/openapi.yaml").OK().Body

	spec, err := openapi3.NewLoader().LoadFromData(served)
	require.NoError(t, err)
	assert.NoError(t, spec.Validate(t.Context()))
}

// Not parallel, as mountedRoutes changes gin's globals.
func TestTheOpenAPIFileAndTheServerHaveTheSameRoutes(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	require.NoError(t, err)
	mounted := mountedRoutes(t)

	described := map[string]bool{}
	parameter := regexp.MustCompile(`\{\w+\}`)
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			described[servingRoute(mounted, method+" "+parameter.ReplaceAllString(path, ":"))] = true
		}
	}

	assert.ElementsMatch(t, mounted, slices.Collect(maps.Keys(described)))
}

// servingRoute returns the catch-all that an operation falls under, or else the operation.
func servingRoute(mounted []string, operation string) string {
	for _, route := range mounted {
		if prefix, catchAll := strings.CutSuffix(route, "*"); catchAll && strings.HasPrefix(operation, prefix) {
			return route
		}
	}
	return operation
}

// mountedRoutes returns a server's routes, with their parameters' names left
// out. The server hides its engine, but gin announces each route in debug mode.
func mountedRoutes(t *testing.T) (routes []string) {
	parameter := regexp.MustCompile(`([:*])\w+`)
	tokens := admin.Of(rig.New(t).Store) // has an admin token, and so the admin routes
	gin.SetMode(gin.DebugMode)
	gin.DebugPrintFunc = func(string, ...any) {}
	gin.DebugPrintRouteFunc = func(method, path, _ string, _ int) {
		if !strings.HasPrefix(path, "/console") && !strings.HasPrefix(path, "/portal") { // pages, and no part of the API
			routes = append(routes, method+" "+parameter.ReplaceAllString(path, "$1"))
		}
	}
	defer func() {
		gin.SetMode(gin.ReleaseMode)
		gin.DebugPrintFunc, gin.DebugPrintRouteFunc = nil, nil
	}()

	_, err := api.NewServer(api.Options{Tokens: tokens, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return routes
}
