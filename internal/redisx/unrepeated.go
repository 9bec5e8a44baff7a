package redisx

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// RunUnrepeated runs a script that is not safe to send twice. If its reply is
// lost, that is an error, where the client would otherwise send it again.
func (c *Conn) RunUnrepeated(ctx context.Context, script *Source, key, input string) (string, error) {
	send := func() (string, error) {
		cmd := redis.NewCmd(ctx, "evalsha", lua(script).Hash(), 1, key, input)
		if err := Client(c).Process(ctx, unrepeatable{cmd}); err != nil {
			return "", err
		}
		return cmd.Text()
	}
	if reply, err := send(); !redis.HasErrorPrefix(err, "NOSCRIPT") {
		return reply, err
	}
	if err := lua(script).Load(ctx, Client(c)).Err(); err != nil {
		return "", err
	}
	return send()
}

type unrepeatable struct{ *redis.Cmd }

func (unrepeatable) NoRetry() bool { return true }
