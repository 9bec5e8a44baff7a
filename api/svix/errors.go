package svix

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

var errorCodes = map[int]string{
	http.StatusUnauthorized:          "authentication_failed",
	http.StatusForbidden:             "insufficient_access",
	http.StatusNotFound:              "not_found",
	http.StatusMethodNotAllowed:      "method_not_allowed",
	http.StatusConflict:              "conflict",
	http.StatusRequestEntityTooLarge: "payload_too_large",
	http.StatusTooManyRequests:       "rate_limit_exceeded",
	http.StatusInternalServerError:   "server_error",
	http.StatusServiceUnavailable:    "service_unavailable",
}

type errorJSON struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func errorBody(status int, text string) any {
	return errorJSON{cmp.Or(errorCodes[status], "bad_request"), text}
}

func useErrorShape(c *gin.Context) {
	c.Set(route.ErrorShape, errorBody)
}

// refuseMisleadingIDs keeps an id from turning a call about one thing into a call about
// another. "a/endpoint/b" would, as routes match the unescaped path, and so would an empty one.
func refuseMisleadingIDs(c *gin.Context) {
	if url := c.Request.URL; strings.Contains(strings.ToUpper(url.RawPath), "%2F") || strings.Contains(url.Path, "//") {
		route.WriteError(c, http.StatusNotFound, "an id or a name in the path is empty, or has a slash in it")
	}
}

// mistake is a value that cannot be accepted, and is answered with 422.
type mistake struct {
	// Place is "body" or "query", and then the names that lead to the value.
	Place   []string `json:"loc"`
	Problem string   `json:"msg"`
	Kind    string   `json:"type"`
}

func (m *mistake) Error() string { return strings.Join(m.Place, ".") + ": " + m.Problem }

func newMistake(problem string, place ...string) *mistake {
	return &mistake{place, problem, "value_error"}
}

// refuse answers a mistake, and returns any other error for the gate to answer.
func (c *call) refuse(err error) error {
	if m := c.mistakeIn(err); m != nil {
		return c.request.Reply(http.StatusUnprocessableEntity, gin.H{"detail": []*mistake{m}})
	} else if errors.Is(err, redisx.ErrLimit) { // Svix has no 412
		return route.Invalid("%w", err)
	}
	return err
}

// mistakeIn finds the value that err refuses, and names it as the request did.
func (c *call) mistakeIn(err error) *mistake {
	if m, isMistake := errors.AsType[*mistake](err); isMistake {
		return m
	}
	refusal, isRefusal := errors.AsType[*apps.Error](err)
	if !isRefusal || refusal.Kind != apps.Invalid || refusal.Field == "" {
		return nil
	}
	if c.request.Request.Method == http.MethodGet {
		return newMistake(refusal.Reason, "query", refusal.Field)
	}
	place := strings.Split(refusal.Field, ".")
	place[0] = c.body.spelling(place[0])
	return newMistake(refusal.Reason, append([]string{"body"}, place...)...)
}
