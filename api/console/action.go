package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
)

// action is a button that performs one operation. With a question or inputs, it asks first.
type action struct {
	Label    string
	Question string // shown above the name of the thing acted on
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
	// Time makes it a date picker in the page's zone, which page.parseTime reads.
	Time bool
	// Value is what it starts with, such as what was typed into a dialog that was refused.
	Value string
	// Original is the value that filled gave it, which the form sends back for page.isEdited.
	Original *string
}

const originalPrefix = "original."

// isEdited reports whether an input differs from what its dialog opened with.
func (p *page) isEdited(in input) bool {
	original, known := p.GetPostForm(originalPrefix + in.Name)
	return !known || p.field(in.Name) != original
}

// button is an action offered on one thing.
type button struct {
	action
	Name, ID, Back string
	// Object is what its dialog calls the thing: the id, unless the template has named it.
	Object           string
	Warning, Problem string
}

// named gives a button's dialog the name to show: {{.Action "remove-endpoint" $id | named .URL}}.
func named(object string, b *button) *button {
	if b != nil {
		b.Object = object
	}
	return b
}

// warning adds a line to a button's dialog, unless it is empty: {{.Action "delete-group" .Name | warning $text}}.
func warning(text string, b *button) *button {
	if b != nil {
		b.Warning = text
	}
	return b
}

// filled gives a dialog's inputs their values, in order.
func filled(values []string, b *button) *button {
	if b != nil {
		b.Inputs = slices.Clone(b.Inputs)
		for i, value := range values {
			b.Inputs[i].Value, b.Inputs[i].Original = value, &value
		}
	}
	return b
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
	return &button{action: a, Name: name, ID: id, Back: p.Here(), Object: id}, nil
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
	if err != nil && len(a.Inputs) > 0 {
		return p.askAgain(a, err)
	}
	if err != nil || p.next == "" {
		p.next = p.field("back")
	}
	return p.finish(p.next, a.done, err)
}

// withoutIndex drops the "item 0: " of an operation on a list, to which a dialog gives one item.
func withoutIndex(err error, item string) error {
	if err != nil && strings.HasPrefix(err.Error(), item+" 0: ") {
		return cmp.Or(errors.Unwrap(err), err)
	}
	return err
}

// askAgain brings a refused dialog back as it was filled in. It stands on a page
// of its own, since its row may have left the page that it was opened on.
func (p *page) askAgain(a action, err error) error {
	b := &button{
		action: a, Name: p.Param("action"), ID: p.PostForm("id"), Back: p.console.local(p.field("back")),
		Object: p.field("object"), Warning: p.field("warning"),
	}
	b.Inputs = slices.Clone(a.Inputs)
	for i, in := range b.Inputs {
		b.Inputs[i].Value = p.PostForm(in.Name)
		if original, known := p.GetPostForm(originalPrefix + in.Name); known {
			b.Inputs[i].Original = &original
		}
		if refusal, ok := errors.AsType[*apps.Error](err); ok && (refusal.Field == in.Name || strings.EqualFold(refusal.Field, in.Label)) {
			err = withLabel(refusal, in.Label)
		}
	}
	var status int
	status, b.Problem = p.Explain(err)
	p.render(status, "dialog", a.Label, b)
	return nil
}
