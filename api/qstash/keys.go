package qstash

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
)

type keysJSON struct {
	Current string `json:"current"`
	Next    string `json:"next"`
}

func getKeys(c *route.Call) error {
	keys, err := apps.RevealKeys(c.Ctx(), c.Caller)
	return route.One(c, keys, err, renderKeys)
}

func rotateKeys(c *route.Call) error {
	keys, err := apps.RotateKeys(c.Ctx(), c.Caller)
	return route.One(c, keys, err, renderKeys)
}

func renderKeys(c *route.Call, keys apps.Keys) (keysJSON, error) {
	c.Header("Cache-Control", "no-store")
	return keysJSON(keys.JWT), nil
}
