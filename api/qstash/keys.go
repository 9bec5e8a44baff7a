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
	keys, err := c.App.Keys(c.Ctx())
	return route.One(c, keys, err, renderKeys)
}

func rotateKeys(c *route.Call) error {
	keys, err := c.App.RotateKeys(c.Ctx(), apps.JWTKeys)
	return route.One(c, keys, err, renderKeys)
}

func renderKeys(c *route.Call, keys apps.Keys) (keysJSON, error) {
	c.Header("Cache-Control", "no-store")
	return keysJSON(keys.JWT), nil
}
