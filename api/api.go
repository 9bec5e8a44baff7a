// Package api is duepost's HTTP server. Each protocol is a sub-package.
package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	adminapi "github.com/duepost/duepost/api/admin"
	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/api/kafka"
	"github.com/duepost/duepost/api/metrics"
	"github.com/duepost/duepost/api/native"
	"github.com/duepost/duepost/api/portal"
	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/redisrest"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/api/sources"
	"github.com/duepost/duepost/api/svix"
	"github.com/duepost/duepost/api/vector"
	"github.com/duepost/duepost/api/workflows"
	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/tracing"
)

const (
	maxHeaderBytes = 128 << 10
	idleTimeout    = 2 * time.Minute
	// exchangeTimeout ends a request whose client has stopped reading the answer.
	exchangeTimeout = 15 * time.Minute
)

func init() {
	gin.SetMode(gin.ReleaseMode)
}

// Options are what the server needs.
type Options struct {
	Store            *apps.Store
	Tokens           *admin.Registry
	Guard            *guard.Guard
	EndpointGuard    *guard.Guard
	MaxBodyBytes     int64
	RateLimit        int
	MaxOpenRequests  int
	HistoryRetention time.Duration
	TrustedProxies   []string
	BaseURL          string
	ConsoleLinks     *console.Links
	// HasAlertURL says that the server's own trouble is reported somewhere.
	HasAlertURL bool
	// IsHeld refuses every write.
	IsHeld bool
	// Stalled reports whether the node's background work has stopped.
	Stalled func() bool
	Tracer  *tracing.Tracer
	Log     *slog.Logger
}

// NewServer returns a server that is ready to Serve.
func NewServer(options Options) (*http.Server, error) {
	engine, err := newEngine(options.TrustedProxies)
	if err != nil {
		return nil, err
	}
	gate := &route.Gate{
		Tokens: options.Tokens, Store: options.Store, Guard: options.Guard, EndpointGuard: options.EndpointGuard, MaxBodyBytes: options.MaxBodyBytes, RateLimit: options.RateLimit,
		HistoryRetention: options.HistoryRetention, HasAlertURL: options.HasAlertURL, IsHeld: options.IsHeld, Log: options.Log,
	}

	health := &health{store: options.Store, stalled: options.Stalled, isHeld: options.IsHeld}
	engine.Match([]string{http.MethodGet, http.MethodHead}, "/healthz", health.serve)
	engine.GET("/openapi.yaml", serveOpenAPI)
	metrics.Mount(engine, gate)
	showPage := console.Mount(engine, console.Options{Gate: gate, BaseURL: options.BaseURL, Links: options.ConsoleLinks})
	portal.Mount(engine, gate)
	refuseOtherRoutes(engine, showPage)
	engine.Use(traceRequests(options.Tracer)...) // of the routes below only
	if options.IsHeld {
		engine.Use(refuseWrites)
	}
	runs := workflows.Mount(engine.Group("/v2"), gate, options.BaseURL)
	qstash.Mount(engine.Group("/v2"), gate, runs, options.MaxOpenRequests)
	native.Mount(engine.Group("/v1"), gate)
	sources.Mount(engine, gate, options.BaseURL)
	if options.Tokens.HasAdmin() {
		adminapi.Mount(engine.Group("/v1/admin"), gate)
	}
	svix.Mount(engine.Group(svix.Prefix), gate, options.BaseURL)
	kafka.Mount(engine.Group("/kafka"), gate)
	vector.Mount(engine, gate)
	redisrest.Mount(engine.Group("/redis"), gate, kv.Durable)
	redisrest.Mount(engine.Group("/cache"), gate, kv.Cache)

	return &http.Server{
		// No ServeMux in front: it would clean the "//" out of destinations.
		Handler: ignoreLeadingSlashes(ignoreTrailingSlash(console.AlsoUnderPrefix(options.BaseURL, engine))),
		// Call.Body extends this for a body that keeps coming.
		ReadTimeout:    route.BodyStallTimeout,
		WriteTimeout:   exchangeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(options.Log.Handler(), slog.LevelError),
	}, nil
}

// newEngine returns an engine that never redirects, as some SDKs cannot follow.
func newEngine(trustedProxies []string) (*gin.Engine, error) {
	engine := gin.New()
	engine.RedirectTrailingSlash = false
	engine.HandleMethodNotAllowed = true
	engine.RemoteIPHeaders = []string{"X-Forwarded-For"}
	if err := engine.SetTrustedProxies(trustedProxies); err != nil {
		return nil, fmt.Errorf("TRUSTED_PROXIES: %w", err)
	}
	engine.Use(refusePathInBaseURL)
	return engine, nil
}

// protocolPath matches the paths whose errors are JSON whatever the client
// accepts, since some HTTP libraries ask for HTML by default.
var protocolPath = regexp.MustCompile(`^/(v\d+|in|kafka|redis|cache|vector)(/|$)`)

// refuseOtherRoutes answers with JSON, unless the console has a page to show.
func refuseOtherRoutes(engine *gin.Engine, showPage console.Fallback) {
	refuse := func(c *gin.Context, status int, text string) {
		if svix.Refuse(c, status, text) {
			return
		}
		if protocolPath.MatchString(c.Request.URL.Path) || !showPage(c, status) {
			route.WriteError(c, status, text)
		}
	}
	engine.NoRoute(func(c *gin.Context) {
		if slices.Contains(missingID, c.Request.URL.Path) {
			refuse(c, http.StatusBadRequest, "the id at the end of the path is empty")
			return
		}
		if path := c.Request.URL.Path; path == "/v1/webhook-secret" || strings.HasPrefix(path, "/v1/webhook-keys") {
			refuse(c, http.StatusGone, qstash.UseEndpoints)
			return
		}
		refuse(c, http.StatusNotFound, "no such route")
	})
	engine.NoMethod(func(c *gin.Context) {
		refuse(c, http.StatusMethodNotAllowed, "this route takes "+c.Writer.Header().Get("Allow"))
	})
}

// missingID are the paths of calls about one thing whose id was left empty.
// Without their slash they would be the calls that change everything.
var missingID = []string{
	"/v2/messages/", "/v2/dlq/", "/v2/dlq/retry/",
	"/v2/workflows/runs/", "/v2/workflows/dlq/", "/v2/workflows/dlq/resume/", "/v2/workflows/dlq/restart/",
}

// ignoreTrailingSlash changes only the path that is routed on. Destinations are
// read from the request target, which keeps its slash.
func ignoreTrailingSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.URL.Path) > 1 && (r.Method == http.MethodGet || !slices.Contains(missingID, r.URL.Path)) {
			r.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
		}
		next.ServeHTTP(w, r)
	})
}

func traceRequests(tracer *tracing.Tracer) []gin.HandlerFunc {
	if tracer == nil {
		return nil
	}
	return []gin.HandlerFunc{func(c *gin.Context) {
		ctx, end := tracer.Request(c.Request, c.FullPath())
		defer func() { end(c.Writer.Status()) }()
		c.Request = c.Request.WithContext(ctx)
		c.Next()
	}}
}
