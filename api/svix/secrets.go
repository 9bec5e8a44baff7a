package svix

import (
	"time"

	"github.com/duepost/duepost/internal/webhooks"
)

const (
	daySeconds      = 24 * 60 * 60
	maxGraceSeconds = 7 * daySeconds
)

type secretJSON struct {
	Key string `json:"key"`
}

func getSecret(c *call) (reply, error) {
	key, err := webhooks.RevealSecret(c.ctx, c.caller, c.customer(), c.endpoint())
	return ok(secretJSON{key}), err
}

func rotateSecret(c *call) (reply, error) {
	key, grace := "", webhooks.DefaultGracePeriod
	if err := c.body.read(nonZero("key", &key), span("gracePeriodSeconds", &grace, time.Second, 0, maxGraceSeconds)); err != nil {
		return reply{}, err
	}
	key, err := webhooks.RotateSecret(c.ctx, c.caller, c.customer(), c.endpoint(), key, grace)
	return ok(secretJSON{key}), err
}

func rotateOperationalSecret(c *call) (reply, error) {
	_, err := rotateSecret(c)
	return noContent, err
}
