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
var NeededCommands = withDataCommands(redisx.Commands{
	"EVAL": "return 1 key",

	"XLEN": "key", "XRANGE": "key - +", "XREVRANGE": "key + -", "XINFO STREAM": "key", "XADD": "key * f 1", "XDEL": "key 0-1", "XTRIM": "key MAXLEN 0",
	"XSETID": "key 0-1",
})

// dataCommands are those that the store and the cache must both allow, by the
// arguments with which they are tried. Redis checks only their number and their keys.
var dataCommands = map[string]string{
	"":        "INFO TIME MULTI EXEC DISCARD",
	"0":       "SCAN",
	"0 1 key": "EVALSHA",
	"key": `DEL UNLINK EXISTS TOUCH TYPE TTL PTTL EXPIRETIME PEXPIRETIME PERSIST GET MGET GETDEL GETEX STRLEN INCR DECR
		HGETALL HKEYS HVALS HLEN HRANDFIELD LLEN LPOP RPOP SCARD SMEMBERS SRANDMEMBER SPOP SUNION SINTER SDIFF
		ZCARD ZRANDMEMBER ZPOPMIN ZPOPMAX BITCOUNT BITFIELD BITFIELD_RO PFADD PFCOUNT PFMERGE GEOHASH GEOPOS`,
	"key 1": `EXPIRE PEXPIRE EXPIREAT PEXPIREAT SET SETNX MSET MSETNX GETSET APPEND INCRBY INCRBYFLOAT DECRBY
		HGET HMGET HEXISTS HSTRLEN HSCAN HDEL LINDEX LPOS LPUSH RPUSH LPUSHX RPUSHX SISMEMBER SMISMEMBER SSCAN SADD SREM
		ZSCORE ZMSCORE ZRANK ZREVRANK ZSCAN ZREM GETBIT BITPOS`,
	"key 1 1": `GETRANGE SUBSTR SETEX PSETEX SETRANGE HSET HMSET HSETNX HINCRBY HINCRBYFLOAT LRANGE LSET LREM LTRIM
		ZCOUNT ZLEXCOUNT ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE ZRANGEBYLEX ZREVRANGEBYLEX ZADD ZINCRBY
		ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREMRANGEBYLEX SETBIT GEODIST`,
	"key 1 1 1":           "LINSERT GEOADD",
	"key 1 1 1 1 1":       "GEOSEARCH GEORADIUS GEORADIUS_RO GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO",
	"key key":             "RENAME RENAMENX COPY LCS RPOPLPUSH SUNIONSTORE SINTERSTORE SDIFFSTORE",
	"key key 1":           "SMOVE",
	"key key 1 1":         "LMOVE ZRANGESTORE",
	"key key 1 1 1 1 1 1": "GEOSEARCHSTORE",
	"1 key":               "SINTERCARD ZUNION ZINTER ZINTERCARD ZDIFF",
	"1 key 1":             "LMPOP ZMPOP",
	"key 1 key":           "ZUNIONSTORE ZINTERSTORE ZDIFFSTORE",
	"NOT key key":         "BITOP",
}

func withDataCommands(commands redisx.Commands) redisx.Commands {
	for args, names := range dataCommands {
		for name := range strings.FieldsSeq(names) {
			commands[name] = args
		}
	}
	return commands
}

// NoticeCommands only shorten waits, as nodes also poll.
var NoticeCommands = redisx.Commands{"PUBLISH": "key 1", "SUBSCRIBE": "key"}

// CacheCommands are all that the cache must allow.
func CacheCommands() redisx.Commands {
	return withDataCommands(redisx.Commands{"SCRIPT LOAD": "return"})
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
