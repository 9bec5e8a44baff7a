package svix

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/webhooks"
)

// call is a request that has been admitted and read.
type call struct {
	request *route.Call
	ctx     context.Context
	caller  webhooks.Caller
	query   *query
	body    object
}

// customer is the id or uid in the path. The routes that have none are about the app's own endpoints.
func (c *call) customer() string {
	if ref, isInPath := c.request.Params.Get("app"); isInPath {
		return ref
	}
	return webhooks.Operator
}

func (c *call) endpoint() string { return c.request.Param("endpoint") }
func (c *call) webhook() string  { return c.request.Param("msg") }

// reply is a 2xx. With a nil body it is empty.
type reply struct {
	status int
	body   any
}

// handler returns a reply, which counts only if there is no error.
type handler func(*call) (reply, error)

var noContent = reply{status: http.StatusNoContent}

func ok(body any) reply { return reply{http.StatusOK, body} }

// answer turns an operation's result into a handler's.
func answer[T, J any](status int, result T, err error, toJSON func(T) J) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	return reply{status, toJSON(result)}, nil
}

func createdOrOK(isNew bool) int {
	if isNew {
		return http.StatusCreated
	}
	return http.StatusOK
}

// router adds routes, each with the query parameters that it takes.
type router struct {
	group *gin.RouterGroup
	gate  *route.Gate
}

func (r router) under(path string) router { return router{r.group.Group(path), r.gate} }

func (r router) get(path string, h handler, known ...parameters) {
	r.group.GET(path, r.serve(auth.Webhooks|auth.Read, withoutBody(h), known))
}

func (r router) post(path string, h handler, known ...parameters) {
	r.group.POST(path, r.serve(auth.Webhooks, h, known))
}

func (r router) put(path string, h handler) {
	r.group.PUT(path, r.serve(auth.Webhooks, h, nil))
}

func (r router) patch(path string, h handler) {
	r.group.PATCH(path, r.serve(auth.Webhooks, h, nil))
}

func (r router) delete(path string, h handler, known ...parameters) {
	r.group.DELETE(path, r.serve(auth.Webhooks, withoutBody(h), known))
}

func withoutBody(h handler) handler {
	return func(c *call) (reply, error) {
		if err := c.body.read(); err != nil {
			return reply{}, err
		}
		return h(c)
	}
}

func (r router) serve(scopes auth.Scope, h handler, groups []parameters) gin.HandlerFunc {
	known := slices.Concat(groups...)
	return r.gate.RequireOrPortal(scopes, func(request *route.Call, caller webhooks.Caller) error {
		request.Header("Cache-Control", "no-store")
		c := &call{request: request, ctx: request.Ctx(), caller: caller}
		result, err := c.run(h, known)
		switch {
		case err != nil:
			return c.refuse(err)
		case result.body == nil:
			request.Status(result.status)
			return nil
		}
		return request.Reply(result.status, result.body)
	}, route.Everything)
}

func (c *call) run(h handler, known parameters) (_ reply, err error) {
	if c.query, err = readQuery(c.request.Request.URL.RawQuery, known); err != nil {
		return reply{}, err
	}
	if c.body, err = c.readBody(); err != nil {
		return reply{}, err
	}
	return h(c)
}
