package console

import (
	"fmt"

	"github.com/duepost/duepost/internal/apps"
)

// showKeys puts the keys in the page only just after its form, so that no link or reload shows them.
func showKeys(p *page) error {
	lines, err := p.takeSecret(p.App.Keyspace)
	if err != nil {
		return err
	}
	return p.show("keys", "Signing keys", lines)
}

func revealKeys(p *page) error {
	keys, err := apps.RevealKeys(p.Ctx(), p.Caller)
	if err != nil {
		return err
	}
	return p.finishWithSecret(root+"/keys", fmt.Sprintf("QSTASH_CURRENT_SIGNING_KEY=%s\nQSTASH_NEXT_SIGNING_KEY=%s", keys.JWT.Current, keys.JWT.Next))
}
