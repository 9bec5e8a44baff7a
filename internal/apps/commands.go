package apps

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/redisx"
)

// NeededCommands are all that the store must allow, from Go or from a script.
// A test keeps the list in step with the sources.
var NeededCommands = redisx.Commands{
	"INFO": "", "TIME": "", "MULTI": "", "EXEC": "", "DISCARD": "", "SCAN": "0",
	"EVAL": "return 1 key", "EVALSHA": "0 1 key",

	"DEL": "key", "UNLINK": "key", "EXISTS": "key", "RENAME": "key key", "TYPE": "key", "TTL": "key", "PTTL": "key", "PERSIST": "key",
	"EXPIRE": "key 1", "PEXPIRE": "key 1", "PEXPIREAT": "key 1", "PEXPIRETIME": "key",

	"GET": "key", "MGET": "key", "GETDEL": "key", "GETEX": "key", "GETRANGE": "key 0 0", "STRLEN": "key",
	"SET": "key 1", "SETEX": "key 1 1", "INCR": "key", "INCRBY": "key 1", "DECR": "key", "DECRBY": "key 1",

	"HGET": "key f", "HMGET": "key f", "HGETALL": "key", "HEXISTS": "key f", "HKEYS": "key", "HLEN": "key",
	"HSTRLEN": "key f", "HRANDFIELD": "key", "HSCAN": "key 0",
	"HSET": "key f 1", "HSETNX": "key f 1", "HINCRBY": "key f 1", "HDEL": "key f",

	"LINDEX": "key 0", "LRANGE": "key 0 0", "LSET": "key 0 1", "RPUSH": "key 1", "RPOP": "key",

	"SADD": "key m", "SREM": "key m", "SSCAN": "key 0",

	"ZCARD": "key", "ZCOUNT": "key 0 0", "ZLEXCOUNT": "key - +", "ZSCORE": "key m", "ZRANK": "key m", "ZREVRANK": "key m",
	"ZRANGE": "key 0 0", "ZSCAN": "key 0", "ZREVRANGEBYLEX": "key + -",
	"ZADD": "key 1 m", "ZINCRBY": "key 1 m", "ZPOPMIN": "key", "ZREM": "key m",
	"ZREMRANGEBYRANK": "key 0 0", "ZREMRANGEBYSCORE": "key 0 0",

	"XLEN": "key", "XRANGE": "key - +", "XREVRANGE": "key + -", "XINFO STREAM": "key", "XADD": "key * f 1", "XDEL": "key 0-1", "XTRIM": "key MAXLEN 0",
	"XSETID": "key 0-1",
}

// NoticeCommands only shorten waits, as nodes also poll.
var NoticeCommands = redisx.Commands{"PUBLISH": "key 1", "SUBSCRIBE": "key"}

// CacheCommands are all that the cache must allow.
func CacheCommands() redisx.Commands {
	commands := redisx.Commands{"SCRIPT LOAD": "return"}
	for name := range strings.FieldsSeq(`INFO MULTI EXEC DISCARD SCAN EVALSHA DEL UNLINK EXISTS TTL PTTL EXPIRE PEXPIRE
		GET MGET GETDEL GETEX STRLEN SET SETEX INCR INCRBY DECR DECRBY HGET HGETALL HKEYS HLEN HSTRLEN HSET HINCRBY HDEL
		ZCARD ZCOUNT ZLEXCOUNT ZSCORE ZRANK ZREVRANK ZRANGE ZADD ZINCRBY ZREM`) {
		commands[name] = NeededCommands[name]
	}
	return commands
}

// DeniedCommands are the commands that a server does not know, or does not allow.
type DeniedCommands struct {
	// Needed are those that duepost cannot work without, WAIT aside.
	Needed []string
	// Notices are those without which work may wait a second for a poll.
	Notices []string
	// Wait matters only if replicas must confirm writes.
	Wait bool
}

// TryCommands uses the app's own key and channel, as an ACL may go by those.
func TryCommands(ctx context.Context, primary redisx.Server, app string) (r DeniedCommands, err error) {
	commands := maps.Clone(NeededCommands)
	maps.Copy(commands, NoticeCommands)
	refused, err := redisx.Refused(ctx, primary, commands, appPrefix(app)+"notices")
	if err != nil {
		return r, err
	}
	for _, name := range refused {
		if _, isNotice := NoticeCommands[name]; isNotice {
			r.Notices = append(r.Notices, name)
		} else {
			r.Needed = append(r.Needed, name)
		}
	}
	r.Wait, err = redisx.RefusesWait(ctx, primary)
	return r, err
}

// TryCacheCommands is TryCommands for the cache.
func TryCacheCommands(ctx context.Context, primary redisx.Server, app string) (DeniedCommands, error) {
	refused, err := redisx.Refused(ctx, primary, CacheCommands(), cachePrefix(app)+"slot")
	return DeniedCommands{Needed: refused}, err
}

// Check names what is missing, if that many replicas must confirm a write.
func (r DeniedCommands) Check(minReplicas int) error {
	missing, advice := r.Needed, ""
	if r.Wait && minReplicas > 0 {
		missing = append(slices.Clone(missing), "WAIT")
		advice = "; REDIS_MIN_REPLICAS=0 does without WAIT, but a failover can then lose acknowledged messages"
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the server refuses commands that duepost needs: %s (it must be Valkey, or Redis 7.0 or later, and allow them on duepost's keys)%s",
		strings.Join(missing, ", "), advice)
}
