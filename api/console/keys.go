package console

import "net/http"

// showKeys puts the keys in the page only in answer to its form, so that no link or reload shows them.
func showKeys(p *page) error {
	var keys *struct{ Current, Next string }
	if p.Request.Method == http.MethodPost {
		if err := p.call(request{method: http.MethodGet, target: "/v2/keys"}, &keys); err != nil {
			return err
		}
	}
	return p.show("keys", "Signing keys", keys)
}
