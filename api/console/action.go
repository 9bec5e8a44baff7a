package console

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

// action is a button that makes one call to the API. With a question or inputs, it asks first.
type action struct {
	Label    string
	Question string // %s is the thing acted on
	Inputs   []input
	Danger   bool

	scope auth.Scope
	done  string
	// next is where to go afterwards, if not back.
	next    func(result) string
	request func(id string, p *page) request
}

// result names what a call has made.
type result struct {
	MessageID, WorkflowRunID string
}

type input struct {
	Name, Label, Hint string
	Optional          bool
}

// button is an action offered on one thing.
type button struct {
	action
	Name, ID, Back string
}

// Action returns a button for a template to draw, or nil if the token may not press it.
func (p *page) Action(name, id string) (*button, error) {
	a, known := actions[name]
	if !known {
		return nil, fmt.Errorf("there is no action %s", name)
	}
	if !p.Token.Can(a.scope) {
		return nil, nil
	}
	a.Question = strings.ReplaceAll(a.Question, "%s", id)
	return &button{a, name, id, p.Here()}, nil
}

func perform(p *page) error {
	a, known := actions[p.Param("action")]
	if !known {
		return route.Errorf(http.StatusNotFound, "there is no such action")
	}
	if !p.Token.Can(a.scope) {
		return route.Errorf(http.StatusForbidden, "this token lacks the %s scope", a.scope)
	}
	var made result
	var answer any
	if a.next != nil {
		answer = &made
	}
	if err := p.call(a.request(p.PostForm("id"), p), answer); err != nil || a.next == nil {
		return p.finish(p.field("back"), a.done, err)
	}
	return p.finish(a.next(made), a.done, nil)
}
