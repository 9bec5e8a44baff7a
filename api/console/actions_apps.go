package console

import (
	"strings"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
)

var appActions = map[string]action{
	"create-app": {
		Label: "New app", Inputs: []input{{Name: "name", Label: "Name", Hint: "shop"}, rateInput, sizeInput},
		scope: auth.Admin, done: "The app is ready. Give it a token.", standalone: true,
		do: func(p *page, _ string) error {
			quotas, err := p.typedQuotas()
			if err != nil {
				return err
			}
			p.next = pathOfApp(p.field("name"))
			return errorOf(admin.CreateApp(p.Ctx(), p.Caller, p.field("name"), quotas))
		},
	},
	"set-quotas": {
		Label: "Edit quotas", Inputs: []input{rateInput, sizeInput, vectorsInput},
		scope: auth.Admin, done: "The quotas are set.",
		do: onApp(func(p *page, name string) error {
			quotas, err := p.typedQuotas()
			if err != nil {
				return err
			}
			// Another admin may have changed the others since the dialog was drawn.
			var changes admin.AppChanges
			if p.isEdited(rateInput) {
				changes.MessagesPerSecond = &quotas.MessagesPerSecond
			}
			if p.isEdited(sizeInput) {
				changes.StoreBytes = &quotas.StoreBytes
			}
			if p.isEdited(vectorsInput) {
				changes.VectorBytes = &quotas.VectorBytes
			}
			if changes == (admin.AppChanges{}) {
				return nil
			}
			return errorOf(admin.UpdateApp(p.Ctx(), p.Caller, name, changes))
		}),
	},
	"suspend-app": {
		Label: "Suspend", Question: "Suspend this app? Its tokens are refused and nothing is delivered until you resume it. Its messages are kept.", Danger: true,
		scope: auth.Admin, done: "The app is suspended.", do: setSuspended(true),
	},
	"resume-app": {Label: "Resume", scope: auth.Admin, done: "The app is resumed.", do: setSuspended(false)},
	"delete-app": {
		Label: "Delete", Question: "Delete this app, with its tokens and all its data? This cannot be undone. Type its name to go on.", Danger: true,
		Inputs: []input{{Name: "confirmation", Label: "The app's name"}},
		scope:  auth.Admin, done: "The app is being deleted.",
		do: onApp(func(p *page, name string) error {
			if !strings.EqualFold(p.field("confirmation"), name) {
				return apps.Errorf(apps.Invalid, "That is not the app's name, so nothing was deleted.")
			}
			p.next = appsPath
			return errorOf(admin.DeleteApp(p.Ctx(), p.Caller, name))
		}),
	},
	"revoke-token": {
		Label: "Revoke", Question: "Revoke this token? It stops working within a second, and its console sessions end.", Danger: true,
		scope: auth.Admin, done: "The token is revoked.",
		do: func(p *page, id string) error {
			app, token, _ := strings.Cut(id, " ")
			return admin.RevokeToken(p.Ctx(), p.Caller, app, token)
		},
	},
}

// onApp is the work of an action whose id is an appView's ActionID.
func onApp(do func(p *page, name string) error) func(*page, string) error {
	return func(p *page, id string) error {
		name, err := p.appOfForm(id)
		if err != nil {
			return err
		}
		return do(p, name)
	}
}

func setSuspended(suspended bool) func(*page, string) error {
	return onApp(func(p *page, name string) error {
		return errorOf(admin.UpdateApp(p.Ctx(), p.Caller, name, admin.AppChanges{Suspended: &suspended}))
	})
}
