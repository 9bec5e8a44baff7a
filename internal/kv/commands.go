package kv

import (
	"slices"
	"strings"
)

// Allowed is the allow-list. Any other command is refused by name.
var Allowed = slices.Concat(stringCommands, keyCommands, hashCommands, listCommands, setCommands,
	sortedSetCommands, bitmapCommands, hyperLogLogCommands, geoCommands, otherCommands)

var stringCommands = []Command{
	{Name: "GET", Keys: FirstKey, Access: Read, args: 1, weigh: "string"},
	{Name: "MGET", Keys: AllKeys, Access: Read, args: 1, more: true, weigh: "strings"},
	{Name: "STRLEN", Keys: FirstKey, Access: Read, args: 1},
	{Name: "GETRANGE", Keys: FirstKey, Access: Read, args: 3, weigh: "substring"},
	{Name: "SUBSTR", Keys: FirstKey, Access: Read, args: 3, weigh: "substring"},
	{Name: "LCS", Keys: FirstTwoKeys, Access: Read, args: 2, more: true, weigh: "common_subsequence"},
	{Name: "SET", Keys: FirstKey, Access: Write, args: 2, more: true},
	{Name: "SETNX", Keys: FirstKey, Access: Write, args: 2},
	{Name: "SETEX", Keys: FirstKey, Access: Write, args: 3},
	{Name: "PSETEX", Keys: FirstKey, Access: Write, args: 3},
	{Name: "MSET", Keys: EveryOtherKey, Access: Write, args: 2, more: true},
	{Name: "MSETNX", Keys: EveryOtherKey, Access: Write, args: 2, more: true},
	{Name: "GETSET", Keys: FirstKey, Access: Write, args: 2, weigh: "string"},
	{Name: "APPEND", Keys: FirstKey, Access: Write, args: 2, weigh: "append"},
	{Name: "SETRANGE", Keys: FirstKey, Access: Write, args: 3, weigh: "set_range", grows: true},
	{Name: "INCR", Keys: FirstKey, Access: Write, args: 1, counter: true},
	{Name: "INCRBY", Keys: FirstKey, Access: Write, args: 2, counter: true},
	{Name: "INCRBYFLOAT", Keys: FirstKey, Access: Write, args: 2},
	{Name: "DECR", Keys: FirstKey, Access: Write, args: 1, counter: true},
	{Name: "DECRBY", Keys: FirstKey, Access: Write, args: 2, counter: true},
	{Name: "GETEX", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "string"},
	{Name: "GETDEL", Keys: FirstKey, Access: Remove, args: 1, weigh: "string"},
}

var keyCommands = []Command{
	{Name: "EXISTS", Keys: AllKeys, Access: Read, args: 1, more: true},
	{Name: "TOUCH", Keys: AllKeys, Access: Read, args: 1, more: true},
	{Name: "TYPE", Keys: FirstKey, Access: Read, args: 1},
	{Name: "TTL", Keys: FirstKey, Access: Read, args: 1},
	{Name: "PTTL", Keys: FirstKey, Access: Read, args: 1},
	{Name: "EXPIRETIME", Keys: FirstKey, Access: Read, args: 1},
	{Name: "PEXPIRETIME", Keys: FirstKey, Access: Read, args: 1},
	{Name: "RENAME", Keys: FirstTwoKeys, Access: Write, args: 2},
	{Name: "RENAMENX", Keys: FirstTwoKeys, Access: Write, args: 2},
	{Name: "COPY", Keys: FirstTwoKeys, Access: Write, args: 2, more: true, check: checkCopy, weigh: "copy", grows: true},
	{Name: "DEL", Keys: AllKeys, Access: Remove, args: 1, more: true},
	{Name: "UNLINK", Keys: AllKeys, Access: Remove, args: 1, more: true},
	{Name: "EXPIRE", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "PEXPIRE", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "EXPIREAT", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "PEXPIREAT", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "PERSIST", Keys: FirstKey, Access: Remove, args: 1},
}

var hashCommands = []Command{
	{Name: "HGET", Keys: FirstKey, Access: Read, args: 2, weigh: "fields"},
	{Name: "HMGET", Keys: FirstKey, Access: Read, args: 2, more: true, weigh: "fields"},
	{Name: "HGETALL", Keys: FirstKey, Access: Read, args: 1, weigh: "hash"},
	{Name: "HKEYS", Keys: FirstKey, Access: Read, args: 1, weigh: "hash"},
	{Name: "HVALS", Keys: FirstKey, Access: Read, args: 1, weigh: "hash"},
	{Name: "HEXISTS", Keys: FirstKey, Access: Read, args: 2},
	{Name: "HLEN", Keys: FirstKey, Access: Read, args: 1},
	{Name: "HSTRLEN", Keys: FirstKey, Access: Read, args: 2},
	{Name: "HRANDFIELD", Keys: FirstKey, Access: Read, args: 1, more: true, weigh: "random_fields"},
	{Name: "HSCAN", Keys: FirstKey, Access: Read, args: 2, more: true, check: checkMemberScan, weigh: "page"},
	{Name: "HSET", Keys: FirstKey, Access: Write, args: 3, more: true},
	{Name: "HMSET", Keys: FirstKey, Access: Write, args: 3, more: true},
	{Name: "HSETNX", Keys: FirstKey, Access: Write, args: 3},
	{Name: "HINCRBY", Keys: FirstKey, Access: Write, args: 3, counter: true},
	{Name: "HINCRBYFLOAT", Keys: FirstKey, Access: Write, args: 3},
	{Name: "HDEL", Keys: FirstKey, Access: Remove, args: 2, more: true},
}

var listCommands = []Command{
	{Name: "LLEN", Keys: FirstKey, Access: Read, args: 1},
	{Name: "LINDEX", Keys: FirstKey, Access: Read, args: 2, weigh: "list_range"},
	{Name: "LRANGE", Keys: FirstKey, Access: Read, args: 3, weigh: "list_range"},
	{Name: "LPOS", Keys: FirstKey, Access: Read, args: 2, more: true, weigh: "list_positions"},
	{Name: "LPUSH", Keys: FirstKey, Access: Write, args: 2, more: true},
	{Name: "RPUSH", Keys: FirstKey, Access: Write, args: 2, more: true},
	{Name: "LPUSHX", Keys: FirstKey, Access: Write, args: 2, more: true},
	{Name: "RPUSHX", Keys: FirstKey, Access: Write, args: 2, more: true},
	{Name: "LSET", Keys: FirstKey, Access: Write, args: 3, weigh: "list_seek"},
	{Name: "LINSERT", Keys: FirstKey, Access: Write, args: 4, weigh: "list_search"},
	{Name: "LMOVE", Keys: FirstTwoKeys, Access: Write, args: 4, weigh: "list_move"},
	{Name: "RPOPLPUSH", Keys: FirstTwoKeys, Access: Write, args: 2, weigh: "list_move"},
	{Name: "LPOP", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "list_pop"},
	{Name: "RPOP", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "list_pop"},
	{Name: "LMPOP", Keys: CountedKeys, Access: Remove, args: 3, more: true, weigh: "first_pop", namesKey: true},
	{Name: "LREM", Keys: FirstKey, Access: Remove, args: 3, weigh: "list_search"},
	{Name: "LTRIM", Keys: FirstKey, Access: Remove, args: 3, weigh: "list_trim"},
}

var setCommands = []Command{
	{Name: "SCARD", Keys: FirstKey, Access: Read, args: 1},
	{Name: "SISMEMBER", Keys: FirstKey, Access: Read, args: 2},
	{Name: "SMISMEMBER", Keys: FirstKey, Access: Read, args: 2, more: true},
	{Name: "SMEMBERS", Keys: FirstKey, Access: Read, args: 1, weigh: "set"},
	{Name: "SRANDMEMBER", Keys: FirstKey, Access: Read, args: 1, more: true, weigh: "some_members"},
	{Name: "SSCAN", Keys: FirstKey, Access: Read, args: 2, more: true, check: checkMemberScan, weigh: "page"},
	{Name: "SUNION", Keys: AllKeys, Access: Read, args: 1, more: true, weigh: "union"},
	{Name: "SINTER", Keys: AllKeys, Access: Read, args: 1, more: true, weigh: "intersection"},
	{Name: "SINTERCARD", Keys: CountedKeys, Access: Read, args: 2, more: true, weigh: "intersection"},
	{Name: "SDIFF", Keys: AllKeys, Access: Read, args: 1, more: true, weigh: "difference"},
	{Name: "SADD", Keys: FirstKey, Access: Write, args: 2, more: true, members: true},
	{Name: "SMOVE", Keys: FirstTwoKeys, Access: Write, args: 3},
	{Name: "SUNIONSTORE", Keys: AllKeys, Access: Write, args: 2, more: true, weigh: "union", grows: true},
	{Name: "SINTERSTORE", Keys: AllKeys, Access: Write, args: 2, more: true, weigh: "intersection", grows: true},
	{Name: "SDIFFSTORE", Keys: AllKeys, Access: Write, args: 2, more: true, weigh: "difference", grows: true},
	{Name: "SREM", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "SPOP", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "some_members"},
}

var sortedSetCommands = []Command{
	{Name: "ZCARD", Keys: FirstKey, Access: Read, args: 1},
	{Name: "ZCOUNT", Keys: FirstKey, Access: Read, args: 3},
	{Name: "ZLEXCOUNT", Keys: FirstKey, Access: Read, args: 3},
	{Name: "ZSCORE", Keys: FirstKey, Access: Read, args: 2},
	{Name: "ZMSCORE", Keys: FirstKey, Access: Read, args: 2, more: true},
	{Name: "ZRANK", Keys: FirstKey, Access: Read, args: 2},
	{Name: "ZREVRANK", Keys: FirstKey, Access: Read, args: 2},
	{Name: "ZRANGE", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZREVRANGE", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZRANGEBYSCORE", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZREVRANGEBYSCORE", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZRANGEBYLEX", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZREVRANGEBYLEX", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZRANDMEMBER", Keys: FirstKey, Access: Read, args: 1, more: true, weigh: "some_members"},
	{Name: "ZSCAN", Keys: FirstKey, Access: Read, args: 2, more: true, check: checkMemberScan, weigh: "page"},
	{Name: "ZUNION", Keys: CountedKeys, Access: Read, args: 2, more: true, weigh: "union"},
	{Name: "ZINTER", Keys: CountedKeys, Access: Read, args: 2, more: true, weigh: "intersection"},
	{Name: "ZINTERCARD", Keys: CountedKeys, Access: Read, args: 2, more: true, weigh: "intersection"},
	{Name: "ZDIFF", Keys: CountedKeys, Access: Read, args: 2, more: true, weigh: "difference"},
	{Name: "ZADD", Keys: FirstKey, Access: Write, args: 3, more: true, members: true},
	{Name: "ZINCRBY", Keys: FirstKey, Access: Write, args: 3, members: true},
	{Name: "ZRANGESTORE", Keys: FirstTwoKeys, Access: Write, args: 4, more: true, weigh: "stored_range", grows: true},
	{Name: "ZUNIONSTORE", Keys: FirstAndCountedKeys, Access: Write, args: 3, more: true, weigh: "union", grows: true},
	{Name: "ZINTERSTORE", Keys: FirstAndCountedKeys, Access: Write, args: 3, more: true, weigh: "intersection", grows: true},
	{Name: "ZDIFFSTORE", Keys: FirstAndCountedKeys, Access: Write, args: 3, more: true, weigh: "difference", grows: true},
	{Name: "ZREM", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "ZPOPMIN", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "some_members"},
	{Name: "ZPOPMAX", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "some_members"},
	{Name: "ZMPOP", Keys: CountedKeys, Access: Remove, args: 3, more: true, weigh: "first_pop", namesKey: true},
	{Name: "ZREMRANGEBYRANK", Keys: FirstKey, Access: Remove, args: 3, weigh: "removed_range"},
	{Name: "ZREMRANGEBYSCORE", Keys: FirstKey, Access: Remove, args: 3, weigh: "removed_range"},
	{Name: "ZREMRANGEBYLEX", Keys: FirstKey, Access: Remove, args: 3, weigh: "removed_range"},
}

var bitmapCommands = []Command{
	{Name: "GETBIT", Keys: FirstKey, Access: Read, args: 2},
	{Name: "BITCOUNT", Keys: FirstKey, Access: Read, args: 1, more: true, weigh: "bit_search"},
	{Name: "BITPOS", Keys: FirstKey, Access: Read, args: 2, more: true, weigh: "bit_search"},
	{Name: "BITFIELD_RO", Keys: FirstKey, Access: Read, args: 1, more: true, check: checkBitFields},
	{Name: "SETBIT", Keys: FirstKey, Access: Write, args: 3, weigh: "set_bit", grows: true},
	{Name: "BITFIELD", Keys: FirstKey, Access: Write, args: 1, more: true, check: checkBitFields, weigh: "bit_fields", grows: true},
	{Name: "BITOP", Keys: KeysAfterFirst, Access: Write, args: 3, more: true, weigh: "bit_operation", grows: true},
}

var hyperLogLogCommands = []Command{
	{Name: "PFCOUNT", Keys: AllKeys, Access: Read, args: 1, more: true, weigh: "registers", caches: true},
	{Name: "PFADD", Keys: FirstKey, Access: Write, args: 1, more: true, weigh: "registers"},
	{Name: "PFMERGE", Keys: AllKeys, Access: Write, args: 1, more: true, weigh: "registers", grows: true},
}

var geoCommands = []Command{
	{Name: "GEODIST", Keys: FirstKey, Access: Read, args: 3, more: true},
	{Name: "GEOHASH", Keys: FirstKey, Access: Read, args: 1, more: true, weigh: "places"},
	{Name: "GEOPOS", Keys: FirstKey, Access: Read, args: 1, more: true, weigh: "places"},
	{Name: "GEOSEARCH", Keys: FirstKey, Access: Read, args: 6, more: true, weigh: "area"},
	{Name: "GEORADIUS_RO", Keys: FirstKey, Access: Read, args: 5, more: true, weigh: "area"},
	{Name: "GEORADIUSBYMEMBER_RO", Keys: FirstKey, Access: Read, args: 4, more: true, weigh: "area"},
	{Name: "GEOADD", Keys: FirstKey, Access: Write, args: 4, more: true, members: true},
	{Name: "GEOSEARCHSTORE", Keys: FirstTwoKeys, Access: Write, args: 7, more: true, weigh: "area", grows: true},
	{Name: "GEORADIUS", Keys: FirstAndStoreKeys, Access: Write, args: 5, more: true, weigh: "area", grows: true},
	{Name: "GEORADIUSBYMEMBER", Keys: FirstAndStoreKeys, Access: Write, args: 4, more: true, weigh: "area", grows: true},
}

// All but TIME are answered by duepost itself.
var otherCommands = []Command{
	{Name: "KEYS", Keys: KeyPattern, Access: List, args: 1},
	{Name: "SCAN", Keys: KeyPattern, Access: List, args: 1, more: true},
	{Name: "DBSIZE", Keys: NoKeys, Access: List},

	// Each known script has an access of its own.
	{Name: "EVAL", Keys: ScriptKeys, Access: Read, args: 2, more: true},
	{Name: "EVALSHA", Keys: ScriptKeys, Access: Read, args: 2, more: true},
	{Name: "SCRIPT", Keys: NoKeys, Access: Read, args: 1, more: true},

	{Name: "PING", Keys: NoKeys, Access: Read, more: true},
	{Name: "ECHO", Keys: NoKeys, Access: Read, args: 1},
	{Name: "TIME", Keys: NoKeys, Access: Read},
}

// alternatives says what to use in place of commands that are refused.
var alternatives = []struct{ commands, advice string }{
	{"XADD XREAD XREADGROUP XRANGE XREVRANGE XLEN XDEL XDELEX XTRIM XACK XACKDEL XGROUP XINFO XPENDING XCLAIM XAUTOCLAIM XSETID",
		"for a stream, use duepost's topics (/v1/topics)"},
	{"PUBLISH SUBSCRIBE UNSUBSCRIBE PSUBSCRIBE PUNSUBSCRIBE SPUBLISH SSUBSCRIBE SUNSUBSCRIBE PUBSUB",
		"for publish and subscribe, use duepost's topics (/v1/topics)"},
	{"BLPOP BRPOP BLMPOP BLMOVE BRPOPLPUSH BZPOPMIN BZPOPMAX BZMPOP",
		"it blocks, so use the same command without the B, or wait on one of duepost's pull queues"},
	{"EVAL_RO EVALSHA_RO FCALL FCALL_RO FUNCTION", scriptAdvice},
	{"MULTI EXEC DISCARD", "send a transaction's commands together to /multi-exec"},
	{"WATCH UNWATCH", "guard the keys with one of duepost's locks"},
	{"SORT SORT_RO", "keep the members in a sorted set, and read it with ZRANGE"},
	{"DUMP RESTORE MIGRATE", "use COPY for a key, or duepost export and duepost import for an app"},
	{"MOVE SELECT SWAPDB", "each app has one database, so use another app or a key prefix"},
	{"FLUSHDB FLUSHALL", "list the keys with SCAN, and remove them with DEL"},
	{"RANDOMKEY", "use SCAN, or keep the names in a set and use SRANDMEMBER"},
}

const scriptAdvice = "use duepost's locks for a compare-and-delete script, or /multi-exec to run commands as one step"

func notAllowed(name string) step {
	for _, alternative := range alternatives {
		if slices.Contains(strings.Fields(alternative.commands), name) {
			return refuse("ERR the command %q is not on duepost's allow-list: %s", name, alternative.advice)
		}
	}
	return refuse("ERR the command %.40q is not on duepost's allow-list", name)
}
