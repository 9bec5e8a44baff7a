// Package redisrest serves the Upstash Redis REST protocol, for the commands on
// the allow-list.
package redisrest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/kv"
)

const requestTimeout = 10 * time.Second

// syncToken is what clients send back so that a read sees their writes. Every
// command runs on the primary, so there is no position for it to record.
const syncToken = "0"

// Mount serves an app's space under base.
func Mount(base gin.IRoutes, gate *route.Gate, space func(*apps.App) kv.Space) {
	admit := gate.Require(auth.KV|auth.Narrowed|auth.Read, func(c *route.Call) error {
		ctx, cancel := context.WithTimeout(c.Ctx(), requestTimeout)
		defer cancel()
		session := kv.Session{Space: space(c.App), ReadOnly: c.Token.Scopes&(auth.KV|auth.Narrowed) == 0, Narrowing: c.Token.Narrowing}
		if gate.IsHeld {
			session.Frozen = route.ErrHeld
		}
		c.Header("Upstash-Sync-Token", syncToken)
		return serve(ctx, c, session)
	}, route.Everything)
	handler := func(c *gin.Context) {
		// This protocol's own name for a token in the URL.
		if c.Request.URL.RawQuery != "" && c.Query(tokenParameter) != "" {
			c.Request.Header.Set("Authorization", "Bearer "+c.Query(tokenParameter))
		}
		admit(c)
	}
	base.POST("", handler)
	base.Match([]string{http.MethodGet, http.MethodPost, http.MethodPut}, "/*command", handler)
}

func serve(ctx context.Context, c *route.Call, session kv.Session) error {
	path := c.Param("command")
	many := path == "/pipeline" || path == "/multi-exec"
	if many || path == "" { // only a command in the path takes arguments from the query
		if err := c.TakeOnly(route.Parameters(tokenParameter), route.Body); err != nil {
			return err
		}
	}
	if !many {
		return serveOne(ctx, c, session)
	}
	commands, err := readCommands(c)
	if err != nil {
		return err
	}

	var results []kv.Result
	var aborted error
	if path == "/pipeline" {
		results, err = session.Pipeline(ctx, commands)
	} else {
		results, aborted, err = session.Transaction(ctx, commands)
	}
	if aborted != nil {
		return refusal(aborted, "")
	} else if err != nil {
		return err
	}

	rendered := make([]gin.H, len(results))
	for i, result := range results {
		rendered[i] = render(c, result)
	}
	return c.OK(rendered)
}

func serveOne(ctx context.Context, c *route.Call, session kv.Session) error {
	command, err := readCommand(c)
	if err != nil {
		return err
	}
	results, err := session.Pipeline(ctx, [][]string{command})
	if err != nil {
		return err
	}
	if results[0].Err != nil {
		return refusal(results[0].Err, queryArguments(c))
	}
	return c.OK(render(c, results[0]))
}

// refusal makes a command's error a 400, unless it is the app's quota, which is a 503 everywhere.
func refusal(err error, hint string) error {
	if errors.As(err, new(apps.BytesError)) {
		return err
	}
	return route.Invalid("%v%s", err, hint)
}

// queryArguments names the parameters that became arguments, which a caller may not have meant.
func queryArguments(c *route.Call) string {
	query := c.Request.URL.Query()
	query.Del(tokenParameter)
	query.Del(route.TokenParameter)
	if len(query) == 0 {
		return ""
	}
	return fmt.Sprintf(" (the query's parameters are arguments of the command: %.200s)", strings.Join(slices.Sorted(maps.Keys(query)), ", "))
}
