package console

import (
	"errors"
	"net/url"
	"slices"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
)

const newTokenTitle = "New token"

// scopeBox is a tick box of the form for a new token.
type scopeBox struct {
	Scope  auth.Scope
	Allows string
}

var scopeBoxes = []scopeBox{
	{auth.Publish, "Send messages"},
	{auth.Read, "Read all but keys and secrets, and sign in here"},
	{auth.Manage, "Change what is stored, and read the signing keys"},
	{auth.KV, "Use keys and values, the cache, limits and locks"},
	{auth.Queues, "Use pull queues and topics"},
	{auth.Webhooks, "Manage customers and their endpoints, and send webhooks to them"},
	{auth.Metrics, "Read the metrics of every app"},
}

var tokenLabels = map[string]string{"name": "Name", "scopes": "Scopes", "expiresIn": "Expires after"}

type tokenForm struct {
	App    string
	Values url.Values
}

// Scopes are the form's tick boxes.
func (tokenForm) Scopes() []scopeBox { return scopeBoxes }

func showTokenForm(p *page) error {
	app, err := admin.GetApp(p.Ctx(), p.Caller, p.Param("app"))
	if err != nil {
		return err
	}
	values := url.Values{"id": {appView{App: app}.ActionID()}}
	for _, box := range scopeBoxes {
		if box.Scope != auth.Metrics { // which reaches beyond the app
			values.Set(box.Scope.String(), "yes")
		}
	}
	return p.show("token-form", newTokenTitle, tokenForm{app.Name, values})
}

func createToken(p *page) error {
	token, secret, err := p.tokenFromForm()
	if err != nil {
		return p.showAgain("token-form", newTokenTitle, tokenForm{p.Param("app"), p.Request.PostForm}, relabelled(err, tokenLabels))
	}
	return p.finishWithSecret(pathOfApp(token.App)+"/tokens/"+token.ID, secret)
}

func (p *page) tokenFromForm() (_ admin.Token, secret string, err error) {
	wanted := admin.NewToken{Name: p.field("name"), ExpiresIn: p.field("expires")}
	if wanted.Scopes, err = p.tickedScopes(); err != nil {
		return admin.Token{}, "", err
	}
	app, err := p.appOfForm(p.PostForm("id"))
	if err != nil {
		return admin.Token{}, "", err
	}
	return admin.CreateToken(p.Ctx(), p.Caller, app, wanted)
}

func (p *page) tickedScopes() (scopes []string, err error) {
	for _, box := range scopeBoxes {
		if name := box.Scope.String(); p.field(name) != "" {
			scopes = append(scopes, name)
		}
	}
	narrowing, err := p.typedNarrowing()
	if err != nil {
		return nil, err
	}
	scopes = append(scopes, narrowing...)
	switch group := p.field("hook"); {
	case group == "" && scopes == nil: // the operation would give it the usual ones
		return nil, apps.InvalidField("scopes", errors.New("tick at least one, or give a hook group, commands or a key prefix"))
	case group == "":
		return scopes, nil
	case scopes != nil:
		return nil, apps.InvalidField("scopes", errors.New("a hook token has none: untick them all, or clear the hook group"))
	default:
		return []string{"hook=" + group}, apps.InvalidField("Hook group", message.CheckName(group))
	}
}

// typedNarrowing returns the scopes that narrow a token to commands and a key prefix.
func (p *page) typedNarrowing() (scopes []string, err error) {
	if commands := p.field("commands"); commands != "" {
		scopes = append(scopes, "commands="+commands)
	}
	if prefix := p.field("prefix"); prefix != "" {
		return append(scopes, "prefix="+prefix), apps.InvalidField("Key prefix", auth.CheckPrefix(prefix))
	}
	return scopes, nil
}

// showToken has the secret only just after the form that made the token.
func showToken(p *page) error {
	tokens, err := admin.ListTokens(p.Ctx(), p.Caller, p.Param("app"))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(tokens, func(token admin.Token) bool { return token.ID == p.Param("id") })
	if i < 0 {
		return &apps.NotFoundError{Kind: "token", Name: p.Param("id")}
	}
	secret, err := p.takeSecret(p.keyspace())
	if err != nil {
		return err
	}
	return p.show("token", tokens[i].Name, struct{ App, Secret string }{tokens[i].App, secret})
}
