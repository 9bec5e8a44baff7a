package kv_test

import (
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/kv"
)

// forms has the arguments of each allowed command, with KEY, PATTERN, NUMBER, INDEX
// and MEMBER to be drawn. STRING, HASH, LIST, SET, ZSET, HLL and GEO are keys that
// mostly have that type. Expiries are long, so that no key goes during a test.
var forms = formsByName(map[string][]string{
	"GET GETDEL STRLEN INCR DECR BITCOUNT":         {"STRING"},
	"TYPE TTL PTTL EXPIRETIME PEXPIRETIME PERSIST": {"KEY"},
	"MGET EXISTS TOUCH":                            {"KEY STRING KEY"},
	"DEL UNLINK":                                   {"KEY", "KEY KEY"},
	"RENAME RENAMENX":                              {"KEY KEY"},
	"COPY":                                         {"KEY KEY", "KEY KEY REPLACE"},
	"EXPIRE":                                       {"KEY 9000", "KEY -1"},
	"PEXPIRE":                                      {"KEY 9000000", "KEY -1"},
	"EXPIREAT PEXPIREAT":                           {"KEY 9000000000000", "KEY 1"},

	"SET":          {"STRING NUMBER", "STRING MEMBER GET", "KEY NUMBER XX", "KEY NUMBER NX EX 9000"},
	"SETEX PSETEX": {"STRING 9000000 NUMBER"},
	"GETEX":        {"STRING PERSIST", "STRING EX 9000"},
	"MSET MSETNX":  {"STRING NUMBER KEY MEMBER"},
	"SETNX GETSET APPEND INCRBY DECRBY INCRBYFLOAT GETBIT": {"STRING NUMBER"},
	"GETRANGE SUBSTR": {"STRING INDEX INDEX"},
	"SETRANGE":        {"STRING INDEX MEMBER"},
	"LCS":             {"STRING STRING", "STRING STRING IDX WITHMATCHLEN"},

	"HGETALL HKEYS HVALS HLEN":               {"HASH"},
	"HGET HEXISTS HSTRLEN":                   {"HASH MEMBER"},
	"HMGET HDEL":                             {"HASH MEMBER MEMBER"},
	"HSET HMSET HSETNX HINCRBY HINCRBYFLOAT": {"HASH MEMBER NUMBER"},
	"HRANDFIELD":                             {"HASH", "HASH INDEX", "HASH INDEX WITHVALUES"},
	"HSCAN":                                  {"HASH 0", "HASH 0 MATCH PATTERN COUNT 5000"},

	"LLEN":                      {"LIST"},
	"LINDEX":                    {"LIST INDEX"},
	"LRANGE LTRIM":              {"LIST INDEX INDEX"},
	"LPOS":                      {"LIST MEMBER", "LIST MEMBER RANK INDEX COUNT 0 MAXLEN NUMBER"},
	"LPUSH RPUSH LPUSHX RPUSHX": {"LIST MEMBER MEMBER"},
	"LSET LREM":                 {"LIST INDEX MEMBER"},
	"LINSERT":                   {"LIST BEFORE MEMBER MEMBER"},
	"LMOVE":                     {"LIST KEY LEFT RIGHT", "LIST LIST RIGHT LEFT"},
	"RPOPLPUSH":                 {"LIST KEY"},
	"LPOP RPOP":                 {"LIST", "LIST INDEX"},
	"LMPOP":                     {"2 KEY LIST LEFT", "1 LIST RIGHT COUNT NUMBER"},

	"SCARD SMEMBERS":                     {"SET"},
	"SISMEMBER":                          {"SET MEMBER"},
	"SADD SREM SMISMEMBER":               {"SET MEMBER MEMBER"},
	"SRANDMEMBER":                        {"SET", "SET INDEX"},
	"SPOP":                               {"SET 0", "SET 1000"}, // any other would leave the two servers apart
	"SSCAN":                              {"SET 0 COUNT 5000", "SET 0 MATCH PATTERN COUNT 1000"},
	"SUNION SINTER SDIFF":                {"SET SET"},
	"SINTERCARD":                         {"2 SET SET", "1 SET LIMIT NUMBER"},
	"SMOVE":                              {"SET KEY MEMBER"},
	"SUNIONSTORE SINTERSTORE SDIFFSTORE": {"KEY SET SET"},

	"ZCARD":                 {"ZSET"},
	"ZSCORE ZRANK ZREVRANK": {"ZSET MEMBER"},
	"ZMSCORE ZREM":          {"ZSET MEMBER MEMBER"},
	"ZADD ZINCRBY":          {"ZSET NUMBER MEMBER"},
	"ZCOUNT ZREMRANGEBYSCORE ZREMRANGEBYRANK ZREVRANGE": {"ZSET INDEX INDEX"},
	"ZLEXCOUNT ZRANGEBYLEX ZREMRANGEBYLEX":              {"ZSET - +", "ZSET [a (b"},
	"ZREVRANGEBYLEX":                                    {"ZSET + - LIMIT INDEX INDEX"},
	"ZRANGE":                                            {"ZSET INDEX INDEX", "ZSET -inf +inf BYSCORE WITHSCORES"},
	"ZRANGEBYSCORE":                                     {"ZSET -inf +inf WITHSCORES LIMIT INDEX INDEX"},
	"ZREVRANGEBYSCORE":                                  {"ZSET +inf (1"},
	"ZRANDMEMBER":                                       {"ZSET", "ZSET INDEX WITHSCORES"},
	"ZSCAN":                                             {"ZSET 0", "ZSET 0 MATCH PATTERN"},
	"ZUNION ZINTER":                                     {"2 ZSET SET WITHSCORES", "2 ZSET ZSET WEIGHTS NUMBER NUMBER AGGREGATE MAX"},
	"ZDIFF ZINTERCARD":                                  {"2 ZSET SET"},
	"ZRANGESTORE":                                       {"KEY ZSET INDEX INDEX", "KEY ZSET +inf -inf BYSCORE REV LIMIT 0 NUMBER"},
	"ZUNIONSTORE ZINTERSTORE":                           {"KEY 2 ZSET SET", "KEY 1 ZSET WEIGHTS NUMBER"},
	"ZDIFFSTORE":                                        {"KEY 2 ZSET SET"},
	"ZPOPMIN ZPOPMAX":                                   {"ZSET", "ZSET INDEX"},
	"ZMPOP":                                             {"2 KEY ZSET MIN", "1 ZSET MAX COUNT NUMBER"},

	"SETBIT":      {"STRING NUMBER 1"},
	"BITPOS":      {"STRING 1", "STRING 0 INDEX INDEX BIT"},
	"BITFIELD_RO": {"STRING GET u8 NUMBER"},
	"BITFIELD":    {"STRING SET i53 #1 -4503599627370495 GET i53 #1", "STRING OVERFLOW FAIL INCRBY u2 NUMBER NUMBER"},
	"BITOP":       {"XOR KEY STRING STRING", "NOT KEY STRING"},

	"PFADD":   {"HLL MEMBER MEMBER"},
	"PFCOUNT": {"HLL", "KEY HLL"},
	"PFMERGE": {"KEY HLL"},

	"GEOADD":               {"GEO NUMBER NUMBER MEMBER"},
	"GEODIST":              {"GEO MEMBER MEMBER km"},
	"GEOHASH GEOPOS":       {"GEO MEMBER MEMBER"},
	"GEOSEARCH":            {"GEO FROMMEMBER MEMBER BYRADIUS 500 km ASC WITHHASH", "GEO FROMLONLAT 1 1 BYBOX 900 900 km COUNT NUMBER WITHCOORD"},
	"GEOSEARCHSTORE":       {"KEY GEO FROMLONLAT 1 1 BYRADIUS 500 km", "KEY GEO FROMMEMBER MEMBER BYRADIUS 500 km COUNT NUMBER ANY STOREDIST"},
	"GEORADIUS_RO":         {"GEO 1 1 500 km WITHDIST"},
	"GEORADIUSBYMEMBER_RO": {"GEO MEMBER 500 km DESC"},
	"GEORADIUS":            {"GEO 1 1 500 km", "GEO 1 1 500 km COUNT NUMBER store KEY"},
	"GEORADIUSBYMEMBER":    {"GEO MEMBER 500 km ASC", "GEO MEMBER 500 km STOREDIST KEY"},

	"KEYS": {"PATTERN"},
	"SCAN": {"0 COUNT 1000", "0 COUNT 1000 MATCH PATTERN", "0 MATCH PATTERN COUNT 1000 MATCH PATTERN", "0 COUNT 1000 TYPE list", "0 TYPE ZSet COUNT 1000"},
	"PING": {"", "MEMBER"}, "ECHO": {"MEMBER"}, "TIME DBSIZE": {""},
})

func formsByName(grouped map[string][]string) map[string][]string {
	byName := map[string][]string{}
	for names, shared := range grouped {
		for name := range strings.FieldsSeq(names) {
			byName[name] = shared
		}
	}
	return byName
}

// oneOfEachType makes the keys that the forms aim at.
var oneOfEachType = []string{
	"SET string 77", "HSET hash format 77 a 1 b 2", "RPUSH list a b format a", "SADD set a b format", "ZADD zset 77 a 2 b 3 format",
	"PFADD hll a b", "GEOADD geo 1 1 a 2 2 b 50 50 format",
}

var (
	oddText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"*", "?", "[", "]", "[^x]", "[a-z]", `\`, "{", "}", "{}", ":", "../", " ", "\r\n", "\x00", "\xff",
		"a", "c", "}:", "kv:", "-index", "meta", "string", "duepost:{", "duepost-cache:{",
	}), 1, 5), func(parts []string) string { return strings.Join(parts, "") })

	number = rapid.Map(rapid.IntRange(1, 9), strconv.Itoa)
	index  = rapid.Map(rapid.IntRange(-4, 4), strconv.Itoa)
	member = rapid.SampledFrom([]string{"a", "b", "format", "STORE", "\xff"})
)

// commands draws what a caller might send. Its keys come from a few names, so
// that one command meets what another left.
type commands struct {
	*rapid.T
	key *rapid.Generator[string]
}

// newCommands aims at targets: by their whole names, their ends, or odd text.
func newCommands(r *rapid.T, targets []string) commands {
	end := rapid.Custom(func(r *rapid.T) string {
		target := rapid.SampledFrom(targets).Draw(r, "target")
		return target[rapid.IntRange(0, len(target)-1).Draw(r, "from"):]
	})
	names := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(targets), end, oddText), 2, 4).Draw(r, "names")
	return commands{r, rapid.SampledFrom(append(names, "string", "hash", "list", "set", "zset"))}
}

func (c commands) plain(name string) []string {
	return c.filled(name, rapid.SampledFrom(forms[name]).Draw(c.T, "form"))
}

func (c commands) filled(name, form string) []string {
	command := strings.Fields(form)
	blanks := map[string]*rapid.Generator[string]{
		"KEY": c.key, "NUMBER": number, "INDEX": index, "MEMBER": member, "PATTERN": rapid.OneOf(rapid.Just("*"), c.key, oddText),
	}
	for kind := range strings.FieldsSeq("string hash list set zset hll geo") {
		blanks[strings.ToUpper(kind)] = rapid.OneOf(rapid.Just(kind), rapid.Just(kind), c.key)
	}
	if name == "BITFIELD" {
		delete(blanks, "SET") // which is one of its options
	}
	for i, word := range command {
		if blank := blanks[word]; blank != nil {
			command[i] = blank.Draw(c.T, word)
		}
	}
	return append([]string{name}, command...)
}

func (c commands) scripted(name string) []string {
	script := rapid.SampledFrom(kv.KnownScripts).Draw(c.T, "script")
	if name == "SCRIPT" {
		return []string{name, "LOAD", script.Text}
	}
	keys := rapid.SliceOfN(rapid.OneOf(c.key, rapid.Just("*")), script.Keys, script.Keys+1).Draw(c.T, "keys")
	args := rapid.SliceOfN(number, script.Args, script.Args).Draw(c.T, "args")
	named := map[string]string{"EVAL": script.Text, "EVALSHA": script.Hash}[name]
	return slices.Concat([]string{name, named, strconv.Itoa(len(keys))}, keys, args)
}
