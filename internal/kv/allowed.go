package kv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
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

	args    int                       // how many arguments it needs
	more    bool                      // whether it takes others after those
	check   func(args []string) error // refuses options that reach too far
	members bool                      // it stores members, which are bounded like keys so that their count bounds a reply
	weigh   string                    // the function of lua/lib/weighers.lua that finds its cost before it runs
	grows   bool                      // it can store more than its arguments hold

	counter  bool // the reply is a counter's new value
	namesKey bool // the reply starts with a key's name
	caches   bool // it only reads, but Redis counts it as a write as it keeps the result
}

var allowedByName = func() map[string]*Command {
	byName := map[string]*Command{}
	for i := range Allowed {
		byName[Allowed[i].Name] = &Allowed[i]
	}
	return byName
}()

// The analytics of @upstash/ratelimit add a key each hour, and never remove one.
var analyticsKey = regexp.MustCompile(`:events:\d{13}$`)

const analyticsLifetime = 90 * 24 * time.Hour

func (s Session) prepare(command []string) step {
	if len(command) == 0 || len(command) > MaxArguments {
		return refuse("ERR a command has a name and arguments, at most %d in all", MaxArguments)
	}
	name, args := strings.ToUpper(command[0]), command[1:]
	allowed := allowedByName[name]
	if allowed == nil {
		return notAllowed(name)
	}
	if err := s.permit(allowed.Access); err != nil {
		return step{err: err}
	}

	switch {
	case len(args) < allowed.args || (len(args) > allowed.args && !allowed.more):
		return refuse("ERR wrong number of arguments for %s", name)
	case name == "PING" || name == "ECHO":
		return echo(name, args)
	case name == "DBSIZE":
		return s.countKeys()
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

func echo(name string, args []string) step {
	switch err := checkSizes(nil, args); {
	case err != nil:
		return step{err: err}
	case len(args) > 1:
		return refuse("ERR wrong number of arguments for %s", name)
	case len(args) == 1:
		return answer(args[0])
	}
	return answer("PONG")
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
	operation := Operation{
		Args: slices.Concat([]string{command.Name}, args), Weigh: command.weigh, Grows: command.grows,
		Reads: command.Access == Read && !command.caches, Removes: command.Access == Remove, Counter: command.counter,
	}
	args = operation.Args[1:]
	places, err := command.KeyPositions(args)
	if err != nil {
		return step{err: err}
	}
	keys := make([]string, len(places))
	for i, place := range places {
		keys[i] = args[place]
	}
	if err := command.checkArguments(keys, args); err != nil {
		return step{err: err}
	}
	operation.Keys = s.prefixed(keys)
	for i, place := range places {
		args[place] = operation.Keys[i]
	}
	if command.Access != Read {
		operation.Writes = operation.Keys
	}

	switch {
	case command.Name == "DEL":
		operation.Args[0] = "UNLINK" // which frees a large key in the background
	case command.Name == "SET" && hasOption(args[2:], "GET"):
		operation.Weigh = "string"
	case (command.Name == "ZINCRBY" || command.Name == "HINCRBY") && analyticsKey.MatchString(keys[0]):
		operation.Lifetime = analyticsLifetime.Milliseconds()
	}
	next := step{operations: []Operation{operation}, adds: command.Access == Write}
	if command.namesKey {
		next.finish = s.withoutPrefix
	}
	return next
}

func (c *Command) checkArguments(keys, args []string) error {
	names := keys
	if c.members {
		names = args
	}
	if err := checkSizes(names, args); err != nil || c.check == nil {
		return err
	}
	return c.check(args)
}

// withoutPrefix finishes a reply that is nil, or starts with a key's name.
func (s Session) withoutPrefix(replies []any) (any, error) {
	if reply, found := replies[0].([]any); found {
		reply[0] = strings.TrimPrefix(reply[0].(string), s.Space.Prefix())
	}
	return replies[0], nil
}

func (s Session) prefixed(keys []string) []string {
	prefixed := make([]string, len(keys))
	for i, key := range keys {
		prefixed[i] = s.Space.Prefix() + key
	}
	return prefixed
}
