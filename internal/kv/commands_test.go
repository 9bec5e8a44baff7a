package kv_test

import (
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/kv"
)

// forms has the arguments of each allowed command, with KEY, PATTERN and NUMBER
// to be drawn. Expiries are long, so that no key goes during a test.
var forms = map[string][]string{
	"GET": {"KEY"}, "MGET": {"KEY KEY KEY"}, "EXISTS": {"KEY KEY KEY"}, "TTL": {"KEY"}, "PTTL": {"KEY"},
	"SET": {"KEY NUMBER", "KEY KEY GET", "KEY NUMBER XX", "KEY NUMBER NX EX 9000"}, "SETEX": {"KEY 9000 NUMBER"},
	"GETEX": {"KEY PERSIST", "KEY EX 9000"}, "GETDEL": {"KEY"}, "DEL": {"KEY KEY KEY"},
	"EXPIRE": {"KEY 9000", "KEY -1"}, "PEXPIRE": {"KEY 9000000", "KEY -1"},
	"INCR": {"KEY"}, "INCRBY": {"KEY NUMBER"}, "DECR": {"KEY"}, "DECRBY": {"KEY NUMBER"},
	"HGET": {"KEY format"}, "HGETALL": {"KEY"}, "HSET": {"KEY format NUMBER"}, "HINCRBY": {"KEY format NUMBER"}, "HDEL": {"KEY format"},
	"ZSCORE": {"KEY m"}, "ZRANK": {"KEY m"}, "ZREVRANK": {"KEY m"}, "ZCARD": {"KEY"}, "ZRANGE": {"KEY 0 -1", "KEY -inf +inf BYSCORE WITHSCORES"},
	"ZADD": {"KEY NUMBER m NUMBER KEY"}, "ZINCRBY": {"KEY NUMBER m"}, "ZREM": {"KEY m"},
	"KEYS": {"PATTERN"}, "SCAN": {"0 COUNT 1000", "0 COUNT 1000 MATCH PATTERN", "0 MATCH PATTERN COUNT 1000 MATCH PATTERN"},
	"PING": {""},
}

var (
	oddText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"*", "?", "[", "]", "[^x]", "[a-z]", `\`, "{", "}", "{}", ":", "../", " ", "\r\n", "\x00", "\xff",
		"a", "c", "}:", "kv:", "-index", "meta", "string", "duepost:{", "duepost-cache:{",
	}), 1, 5), func(parts []string) string { return strings.Join(parts, "") })

	number = rapid.Map(rapid.IntRange(1, 9), strconv.Itoa)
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
	return commands{r, rapid.SampledFrom(append(names, "string", "hash", "zset"))}
}

func (c commands) plain(name string) []string {
	command := strings.Fields(name + " " + rapid.SampledFrom(forms[name]).Draw(c.T, "form"))
	blanks := map[string]*rapid.Generator[string]{"KEY": c.key, "NUMBER": number, "PATTERN": rapid.OneOf(rapid.Just("*"), c.key, oddText)}
	for i, word := range command {
		if blank := blanks[word]; blank != nil {
			command[i] = blank.Draw(c.T, word)
		}
	}
	return command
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
