package conn

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Script is Lua that is sent by its hash, and whole only when the server lacks it.
type Script struct {
	script any
}

// NewScript returns the script with a source.
func NewScript(source string) *Script {
	return &Script{redis.NewScript(source)}
}

func lua(s *Script) *redis.Script {
	return s.script.(*redis.Script)
}

// Run runs a script, which the client sends again if its reply is lost.
func (c *Conn) Run(ctx context.Context, script *Script, keys []string, args ...any) (string, error) {
	return lua(script).Run(ctx, Client(c), keys, args...).Text()
}
