package console

import (
	"net/http"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/signing"
)

// showKeys puts the keys in the page only in answer to its form, so that no link or reload shows them.
func showKeys(p *page) error {
	var keys *signing.Keys
	if p.Request.Method == http.MethodPost {
		all, err := apps.RevealKeys(p.Ctx(), p.Caller)
		if err != nil {
			return err
		}
		keys = &all.JWT
	}
	return p.show("keys", "Signing keys", keys)
}
