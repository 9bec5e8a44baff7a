package route

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/workflow"
)

// databaseLogSeconds keeps the requests of an outage from filling the log.
const databaseLogSeconds = 600

// statusError gives its status to any error that wraps it.
type statusError struct {
	error
	status int
}

// Errorf returns an error that the caller is shown, with an HTTP status.
func Errorf(status int, format string, args ...any) error {
	return &statusError{fmt.Errorf(format, args...), status}
}

// Invalid returns a 400.
func Invalid(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, format, args...)
}

var statuses = map[apps.ErrorKind]int{
	apps.Invalid: http.StatusBadRequest, apps.Forbidden: http.StatusForbidden, apps.Conflict: http.StatusConflict, apps.TooLarge: http.StatusRequestEntityTooLarge,
}

// StatusInErrors is set on the context by a protocol whose errors repeat their status.
const StatusInErrors = "status-in-errors"

// ErrorShape is set on the context, to a func(status int, text string) any, by a
// protocol whose errors have another body altogether.
const ErrorShape = "error-shape"

// WriteError answers in the shape that the protocol's SDKs read.
func WriteError(c *gin.Context, status int, text string) {
	if shape, isSet := c.Value(ErrorShape).(func(int, string) any); isSet {
		c.AbortWithStatusJSON(status, shape(status, text))
		return
	}
	body := gin.H{"error": text}
	if c.GetBool(StatusInErrors) {
		body["status"] = status
	}
	c.AbortWithStatusJSON(status, body)
}

// AsTopic gives a text that names a URL group the API's word for one, which SDKs' users match on.
func AsTopic(text string) string {
	return strings.Replace(text, groups.Kind+" ", "topic ", 1)
}

// Explain is what the caller would be told of err.
func (c *Call) Explain(err error) (status int, text string) {
	c.reportDamage(err)
	return c.gate.Explain(c.Context, err)
}

// reportDamage logs damage that the call has met, which takes its app.
func (c *Call) reportDamage(err error) {
	if c != nil && c.App != nil {
		c.App.ReportDamage(err)
	}
}

func (g *Gate) fail(c *gin.Context, err error) {
	if c.Writer.Written() {
		// Breaking the connection is the only way left to say that a list is cut short.
		panic(http.ErrAbortHandler)
	}
	status, text := g.Explain(c, err)
	if errors.As(err, new(groups.NamedError)) {
		text = AsTopic(text)
	}
	if status == http.StatusServiceUnavailable {
		c.Header("Retry-After", "1")
	}
	if refusal, ok := errors.AsType[*apps.RateError](err); ok {
		setRateHeaders(c, refusal.Limit, time.Now().Add(time.Second))
	}
	WriteError(c, status, text)
}

// Explain decides what the caller is told. Causes inside duepost go to the log.
func (g *Gate) Explain(c *gin.Context, err error) (status int, text string) {
	if known, ok := errors.AsType[*statusError](err); ok {
		return known.status, err.Error()
	}
	if refusal, ok := errors.AsType[*apps.Error](err); ok {
		return statuses[refusal.Kind], err.Error()
	}
	switch {
	case errors.Is(err, auth.ErrRevoked), errors.Is(err, auth.ErrExpired):
		return http.StatusUnauthorized, err.Error()
	case errors.Is(err, redisx.ErrNotFound), errors.Is(err, workflow.ErrRunEnded):
		return http.StatusNotFound, err.Error()
	case errors.As(err, new(*apps.RateError)):
		return http.StatusTooManyRequests, err.Error()
	case errors.Is(err, queue.ErrBadCursor):
		return http.StatusBadRequest, err.Error()
	case errors.Is(err, topics.ErrOutOfRange):
		return http.StatusRequestedRangeNotSatisfiable, err.Error()
	case errors.Is(err, topics.ErrConflict):
		return http.StatusConflict, err.Error()
	case errors.Is(err, redisx.ErrTooLarge):
		return http.StatusRequestEntityTooLarge, err.Error()
	case errors.Is(err, redisx.ErrLimit):
		return http.StatusPreconditionFailed, err.Error()
	case errors.Is(err, redisx.ErrDamaged):
		return http.StatusInternalServerError, redisx.ErrDamaged.Error() + ": the server's log has the cause"
	case errors.Is(err, redisx.ErrFull), errors.Is(err, apps.ErrUnsafe), errors.Is(err, apps.ErrNoCache):
		return http.StatusServiceUnavailable, err.Error()
	case errors.Is(err, database.ErrUnavailable), errors.Is(err, database.ErrFull):
		if last, now := g.databaseLogged.Load(), time.Now().Unix(); now-last >= databaseLogSeconds && g.databaseLogged.CompareAndSwap(last, now) {
			g.Log.Warn("a request needed the database", "method", c.Request.Method, "route", c.FullPath(), "error", err)
		}
		return http.StatusServiceUnavailable,
			"the database, which has the history and the dead letters, is unavailable or full: repeat the request later; publishing and delivery go on"
	case errors.Is(err, redisx.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable,
			"the store is unavailable, and a write may or may not have happened: repeat the request, with a deduplication id if it publishes"
	default:
		// The route's pattern, because the URL may hold a token.
		g.Log.Error("request failed", "method", c.Request.Method, "route", c.FullPath(), "error", err)
		return http.StatusInternalServerError, "internal error"
	}
}
