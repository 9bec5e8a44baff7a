package kv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Keys says which of a command's arguments are keys.
type Keys string

// The places that keys can have.
const (
	NoKeys     Keys = "none"
	FirstKey   Keys = "first"
	AllKeys    Keys = "all"
	KeyPattern Keys = "pattern"
	ScriptKeys Keys = "counted"
)

// Access says what a command does to its keys.
type Access string

// Only Write can make the store grow, so only it is refused when that is full.
const (
	Read   Access = "read"
	List   Access = "list"
	Write  Access = "write"
	Remove Access = "remove"
)

// Command is an entry of the allow-list.
type Command struct {
	Name   string
	Keys   Keys
	Access Access

	args    int    // how many arguments it needs
	more    bool   // whether it takes others after those
	weigh   string // how lua/lib/commands.lua sizes the reply before reading it
	counter bool   // the reply is a counter's new value
}

// Allowed is the allow-list. Any other command is refused by name.
var Allowed = []Command{
	{Name: "GET", Keys: FirstKey, Access: Read, args: 1, weigh: "string"},
	{Name: "MGET", Keys: AllKeys, Access: Read, args: 1, more: true, weigh: "strings"},
	{Name: "EXISTS", Keys: AllKeys, Access: Read, args: 1, more: true},
	{Name: "TTL", Keys: FirstKey, Access: Read, args: 1},
	{Name: "PTTL", Keys: FirstKey, Access: Read, args: 1},
	{Name: "SET", Keys: FirstKey, Access: Write, args: 2, more: true},
	{Name: "SETEX", Keys: FirstKey, Access: Write, args: 3},
	{Name: "GETEX", Keys: FirstKey, Access: Remove, args: 1, more: true, weigh: "string"},
	{Name: "GETDEL", Keys: FirstKey, Access: Remove, args: 1, weigh: "string"},
	{Name: "DEL", Keys: AllKeys, Access: Remove, args: 1, more: true},
	{Name: "EXPIRE", Keys: FirstKey, Access: Remove, args: 2, more: true},
	{Name: "PEXPIRE", Keys: FirstKey, Access: Remove, args: 2, more: true},

	{Name: "INCR", Keys: FirstKey, Access: Write, args: 1, counter: true},
	{Name: "INCRBY", Keys: FirstKey, Access: Write, args: 2, counter: true},
	{Name: "DECR", Keys: FirstKey, Access: Write, args: 1, counter: true},
	{Name: "DECRBY", Keys: FirstKey, Access: Write, args: 2, counter: true},

	{Name: "HGET", Keys: FirstKey, Access: Read, args: 2, weigh: "field"},
	{Name: "HGETALL", Keys: FirstKey, Access: Read, args: 1, weigh: "hash"},
	{Name: "HSET", Keys: FirstKey, Access: Write, args: 3, more: true},
	{Name: "HINCRBY", Keys: FirstKey, Access: Write, args: 3, counter: true},
	{Name: "HDEL", Keys: FirstKey, Access: Remove, args: 2, more: true},

	{Name: "ZSCORE", Keys: FirstKey, Access: Read, args: 2},
	{Name: "ZRANK", Keys: FirstKey, Access: Read, args: 2},
	{Name: "ZREVRANK", Keys: FirstKey, Access: Read, args: 2},
	{Name: "ZCARD", Keys: FirstKey, Access: Read, args: 1},
	{Name: "ZRANGE", Keys: FirstKey, Access: Read, args: 3, more: true, weigh: "range"},
	{Name: "ZADD", Keys: FirstKey, Access: Write, args: 3, more: true},
	{Name: "ZINCRBY", Keys: FirstKey, Access: Write, args: 3},
	{Name: "ZREM", Keys: FirstKey, Access: Remove, args: 2, more: true},

	{Name: "KEYS", Keys: KeyPattern, Access: List, args: 1},
	{Name: "SCAN", Keys: KeyPattern, Access: List, args: 1, more: true},

	// Each known script has an access of its own.
	{Name: "EVAL", Keys: ScriptKeys, Access: Read, args: 2, more: true},
	{Name: "EVALSHA", Keys: ScriptKeys, Access: Read, args: 2, more: true},
	{Name: "SCRIPT", Keys: NoKeys, Access: Read, args: 1, more: true},
	{Name: "PING", Keys: NoKeys, Access: Read},
}

// The analytics of @upstash/ratelimit add a key each hour, and never remove one.
var analyticsKey = regexp.MustCompile(`:events:\d{13}$`)

const analyticsLifetime = 90 * 24 * time.Hour

func (s Session) prepare(command []string) step {
	if len(command) == 0 || len(command) > MaxArguments {
		return refuse("ERR a command has a name and arguments, at most %d in all", MaxArguments)
	}
	name, args := strings.ToUpper(command[0]), command[1:]
	i := slices.IndexFunc(Allowed, func(c Command) bool { return c.Name == name })
	if i < 0 {
		return refuse("ERR the command %.40q is not on duepost's allow-list", name)
	}
	allowed := &Allowed[i]
	if err := s.permit(allowed.Access); err != nil {
		return step{err: err}
	}

	switch {
	case len(args) < allowed.args || (len(args) > allowed.args && !allowed.more):
		return refuse("ERR wrong number of arguments for %s", name)
	case name == "PING":
		return answer("PONG")
	case name == "KEYS":
		return s.keys(args)
	case name == "SCAN":
		return s.scan(args)
	case name == "SCRIPT":
		return loadScript(args)
	case allowed.Keys == ScriptKeys:
		return s.script(name, args)
	}
	return s.confine(allowed, args)
}

func answer(reply any) step {
	return step{finish: func([]any) (any, error) { return reply, nil }}
}

func (s Session) permit(access Access) error {
	if s.ReadOnly && access != Read {
		return failf("NOPERM this token may only read keys that it names")
	}
	if s.Frozen != nil && (access == Write || access == Remove) {
		return failf("READONLY %v", s.Frozen)
	}
	if access == Write {
		if refusal := s.Space.Blocked(); refusal != nil {
			return fmt.Errorf("OOM %w", refusal)
		}
	}
	return nil
}

// confine prefixes a command's keys, whatever they hold.
func (s Session) confine(command *Command, args []string) step {
	keys := 1
	if command.Keys == AllKeys {
		keys = len(args)
	}
	// Members are bounded like keys, which with their count bounds a range's reply.
	names := keys
	if command.Name[0] == 'Z' {
		names = len(args)
	}
	if err := checkSizes(args[:names], args[names:]); err != nil {
		return step{err: err}
	}

	operation := Operation{
		Args: slices.Concat([]string{command.Name}, s.prefixed(args[:keys]), args[keys:]), Weigh: command.weigh,
		Reads: command.Access == Read, Counter: command.counter,
	}
	if !operation.Reads {
		operation.Writes = operation.Args[1 : 1+keys]
	}
	if command.Name == "SET" && slices.ContainsFunc(args[2:], func(option string) bool { return strings.EqualFold(option, "GET") }) {
		operation.Weigh = "string"
	}
	if command.Name == "ZINCRBY" && analyticsKey.MatchString(args[0]) {
		operation.Lifetime = analyticsLifetime.Milliseconds()
	}
	return step{operations: []Operation{operation}, adds: command.Access == Write}
}

func (s Session) prefixed(keys []string) []string {
	prefixed := make([]string, len(keys))
	for i, key := range keys {
		prefixed[i] = s.Space.Prefix() + key
	}
	return prefixed
}

func checkSizes(names, values []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > MaxNameBytes }) {
		return failf("ERR a key, pattern or sorted-set member may have %d bytes", MaxNameBytes)
	}
	if slices.ContainsFunc(values, func(value string) bool { return len(value) > MaxValueBytes }) {
		return failf("ERR a value may have %d bytes", MaxValueBytes)
	}
	return nil
}
