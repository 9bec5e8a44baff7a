package console

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
)

// action is a button that performs one operation. With a question or inputs, it asks first.
type action struct {
	Label    string
	Question string // %s is the thing acted on
	Inputs   []input
	Danger   bool

	scope auth.Scope
	done  string
	// standalone means that it is not offered on a thing, and so has no id.
	standalone bool
	do         func(p *page, id string) error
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
	if err := p.Require(a.scope); err != nil {
		return err
	}
	err := route.Invalid("a name or an id is missing")
	if id := p.PostForm("id"); id != "" || a.standalone {
		err = a.do(p, id)
	}
	if err != nil || p.next == "" {
		p.next = p.field("back")
	}
	return p.finish(p.next, a.done, err)
}
