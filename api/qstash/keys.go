package qstash

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/signing"
)

type keysJSON struct {
	Current string `json:"current"`
	Next    string `json:"next"`
}

func getKeys(c *route.Call) error {
	keys, err := c.App.SigningKeys(c.Ctx())
	return replyKeys(c, keys, err)
}

func rotateKeys(c *route.Call) error {
	keys, err := c.App.RotateSigningKeys(c.Ctx())
	return replyKeys(c, keys, err)
}

func replyKeys(c *route.Call, keys signing.Keys, err error) error {
	if err != nil {
		return err
	}
	c.Header("Cache-Control", "no-store")
	return c.OK(keysJSON(keys))
}
