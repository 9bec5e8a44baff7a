package qstash

import (
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/redisx"
)

// oldSignatureOption chose a secret that derives from the URL. No caller can set it,
// but a group's stored defaults may hold it, and that group's receivers depend on it.
const oldSignatureOption = "Duepost-Signature"

// UseEndpoints answers whoever asks for a secret that derives from a URL.
const UseEndpoints = `secrets that derive from a URL have been removed: send webhooks to a customer's endpoint, ` +
	`under /api/v1/app. Create it with the secret that "duepost endpoint old-secret URL" prints`

func hasOldSignature(defaults http.Header) bool {
	return strings.EqualFold(newOptions(defaults).text(oldSignatureOption), "standard-webhooks")
}

func withoutOldSignature(defaults http.Header) http.Header {
	if _, has := defaults[oldSignatureOption]; has {
		defaults = maps.Clone(defaults)
		delete(defaults, oldSignatureOption)
	}
	return defaults
}

// keepOldSignature carries the option over to a group's new defaults, and returns those that
// are left to check. They may repeat the stored value, as they do when read and written back.
func keepOldSignature(c *route.Call, defaults http.Header) (unchecked http.Header, err error) {
	group, err := groups.Get(c.Ctx(), c.App, c.Param("group"))
	if errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
		return defaults, nil
	} else if err != nil {
		return nil, err
	}
	stored, given := newOptions(group.Defaults).text(oldSignatureOption), newOptions(defaults).text(oldSignatureOption)
	if given != "" && !strings.EqualFold(given, stored) {
		return defaults, nil
	}
	if hasOldSignature(group.Defaults) {
		defaults[oldSignatureOption] = group.Defaults[oldSignatureOption]
	}
	return withoutOldSignature(defaults), nil
}
