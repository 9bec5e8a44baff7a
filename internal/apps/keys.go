package apps

import (
	"cmp"
	"context"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/signing"
)

// Keys are an app's secrets for signing deliveries.
type Keys struct {
	// JWT signs the Upstash-Signature header. The app's receivers hold it.
	JWT signing.Keys
	// Webhook is what the secrets of messages stored as StandardWebhook derive from. It never changes.
	Webhook signing.Keys
}

// JWTKeys is what the audit log calls the pair that receivers hold.
const JWTKeys = "jwt"

type keyPair struct {
	Current string `msgpack:"current"`
	Next    string `msgpack:"next"`
}

// StoredKeys are an app's keys as scripts and exports hold them.
type StoredKeys struct {
	JWT     keyPair `msgpack:"jwt"`
	Webhook keyPair `msgpack:"webhook"`
	// Redaction is only in what sets up an app, and in exports.
	Redaction message.RedactionKey `msgpack:"redaction,omitempty"`
}

func (k Keys) stored() StoredKeys {
	return StoredKeys{JWT: keyPair(k.JWT), Webhook: keyPair(k.Webhook)}
}

// Keys returns those that sign deliveries.
func (k StoredKeys) Keys() Keys {
	return Keys{signing.Keys(k.JWT), signing.Keys(k.Webhook)}
}

func (k Keys) orRandom() Keys {
	random := func() signing.Keys { return signing.Keys{Current: signing.NewKey(), Next: signing.NewKey()} }
	return Keys{cmp.Or(k.JWT, random()), cmp.Or(k.Webhook, random())}
}

// Keys returns the keys that the app's deliveries are signed with.
func (a *App) Keys(ctx context.Context) (Keys, error) {
	var stored StoredKeys
	err := a.RunScript(ctx, readKeysScript, nil, &stored)
	return stored.Keys(), err
}

// RotateKeys makes the next JWT key current, and makes a new next key.
func (a *App) RotateKeys(ctx context.Context) (Keys, error) {
	var stored StoredKeys
	err := a.RunScript(ctx, rotateKeysScript, map[string]any{"next": signing.NewKey()}, &stored)
	return stored.Keys(), err
}

// ImportKeys replaces the app's keys with an export's, but brings back no JWT key that it has rotated out.
func (a *App) ImportKeys(ctx context.Context, keys *StoredKeys) error {
	return a.RunScript(ctx, replaceKeysScript, keys, nil)
}

// ExportKeys returns all of the app's keys, as an export holds them.
func (a *App) ExportKeys(ctx context.Context) (*StoredKeys, error) {
	keys, err := a.Keys(ctx)
	if err != nil {
		return nil, err
	}
	stored := keys.stored()
	stored.Redaction, err = a.StoredRedactionKey(ctx)
	return &stored, err
}
