package redisx

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	maxReplicaTimeout = 2 * time.Second
	movedPause        = 50 * time.Millisecond
	maxTries          = 5
)

// RunReplicated runs a script, and returns its reply only once that many replicas
// have its writes. WAIT covers just its own connection, so the two go together,
// straight to the primary. The script must be safe to send twice.
func (c *Conn) RunReplicated(ctx context.Context, replicas int, script *Source, keys []string, args ...any) (string, error) {
	send := lua(script).EvalSha
	for try := 1; ; try++ {
		primary, err := c.Primary(ctx, keys[0])
		if err != nil {
			return "", err
		}
		// Below the read timeout, so that WAIT's own answer is heard.
		replicaTimeout := min(maxReplicaTimeout, Direct(primary).Options().ReadTimeout*2/3)
		pipe := Direct(primary).Pipeline()
		reply := send(ctx, pipe, keys, args...)
		confirmed := pipe.Do(ctx, "wait", replicas, replicaTimeout.Milliseconds())
		_, err = pipe.Exec(ctx)

		_, moved := redis.IsMovedError(err)
		switch count, _ := confirmed.Int(); {
		case err == nil && count < replicas:
			return "", fmt.Errorf("%d of the %d replicas that REDIS_MIN_REPLICAS asks for confirmed a write", count, replicas)
		case err == nil:
			return reply.Text()
		case try < maxTries && redis.HasErrorPrefix(err, "NOSCRIPT"):
			send = lua(script).Eval
		case try < maxTries && moved:
			c.Rediscover()
			time.Sleep(movedPause)
		default:
			return "", err
		}
	}
}
