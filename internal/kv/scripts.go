package kv

import (
	"context"
	"crypto/sha1"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// standIn answers for a library's script. No caller's Lua is ever run: a script
// is recognised by its hash, and its text is discarded.
type standIn struct {
	access Access
	// keys is how many it needs. A limiter may be given one more, its dynamic limit.
	keys int
	// writes is the place among them of the one that it may change.
	writes int
	args   []string
	// rest, if set, names the list of the arguments after those.
	rest    string
	presets map[string]any
	fields  int
	// lua names the function in lua/lib/upstash.lua, unless prepare is set.
	lua     string
	prepare func(s Session, keys []string, args map[string]any) step
}

// with returns a stand-in that gives an argument a value, and does not take it from the caller.
func (k *standIn) with(name string, value any) *standIn {
	changed := *k
	changed.args = slices.DeleteFunc(slices.Clone(k.args), func(arg string) bool { return arg == name })
	changed.presets = map[string]any{name: value}
	maps.Copy(changed.presets, k.presets)
	return &changed
}

// replying returns a stand-in whose reply has only its first fields. One alone is not in a list.
func (k *standIn) replying(fields int) *standIn {
	changed := *k
	changed.fields = fields
	return &changed
}

// maxRest bounds the arguments that follow a script's named ones. The deny list is sent four at most.
const maxRest = 16

// numberRanges bounds the numeric arguments, for which a hash cannot vouch.
// Arguments that are not listed are text.
var numberRanges = map[string][2]float64{
	"limit": {0, 1e12}, "cost": {-1e12, 1e12}, "refill": {1e-6, 1e12}, "period": {1, 4e11}, "now": {0, 1e14},
	"hours": {0, MaxCommands}, "top": {0, 1e6}, "seconds": {0, 4e8},
}

func hashOf(script string) string {
	return fmt.Sprintf("%x", sha1.Sum([]byte(script)))
}

func unknownScript(hash string) step {
	if slices.Contains(multiRegionScripts, hash) {
		return refuse("ERR MultiRegionRatelimit is not served: use Ratelimit, whose counts all duepost servers share")
	}
	return refuse("ERR the script %s is not one that duepost knows, and it runs no other Lua: %s", hash, scriptAdvice)
}

func loadScript(args []string) step {
	if len(args) != 2 || !strings.EqualFold(args[0], "LOAD") {
		return refuse("ERR of SCRIPT, only SCRIPT LOAD is on duepost's allow-list")
	}
	hash := hashOf(args[1])
	if knownScripts[hash] == nil {
		return unknownScript(hash)
	}
	return answer(hash)
}

// script prepares EVAL or EVALSHA: a script or its hash, a count, keys and arguments.
func (s Session) script(command string, args []string) step {
	hash := strings.ToLower(args[0])
	if command == "EVAL" {
		hash = hashOf(args[0])
	}
	known := knownScripts[hash]
	switch {
	case known == nil && command == "EVALSHA" && !slices.Contains(multiRegionScripts, hash):
		return refuse("NOSCRIPT the script %.40s is not one that duepost knows", hash)
	case known == nil:
		return unknownScript(hash)
	case s.Space.Evicts():
		return refuse("ERR limits and locks cannot live on the cache, which evicts: use /redis")
	}

	keys, named, err := known.parse(args[1:])
	if err == nil {
		err = s.permit(known.access)
	}
	if err != nil {
		return step{err: err}
	}
	return firstFields(known.step(s, keys, named), known.fields)
}

func (k *standIn) step(s Session, keys []string, named map[string]any) step {
	if k.prepare != nil {
		return k.prepare(s, keys, named)
	}
	operation := Operation{Script: k.lua, Keys: s.prefixed(keys), Named: named, Reads: k.access == Read}
	if !operation.Reads {
		operation.Writes = operation.Keys[k.writes : k.writes+1]
	}
	return step{operations: []Operation{operation}, adds: k.access == Write}
}

func firstFields(whole step, fields int) step {
	if fields == 0 {
		return whole
	}
	cut := whole
	cut.finish = func(replies []any) (reply any, err error) {
		if whole.finish == nil {
			reply = replies[0]
		} else if reply, err = whole.finish(replies); err != nil {
			return nil, err
		}
		if fields == 1 {
			return reply.([]any)[0], nil
		}
		return reply.([]any)[:fields], nil
	}
	return cut
}

func (k *standIn) parse(args []string) (keys []string, named map[string]any, err error) {
	count := -1
	if len(args) > 0 {
		count, _ = strconv.Atoi(args[0])
	}
	if count < k.keys || count > k.keys+1 || len(args) < 1+count+len(k.args) {
		return nil, nil, failf("ERR this script takes %d keys and %d arguments", k.keys, len(k.args))
	}
	keys, args = args[1:1+count], args[1+count:]
	if count > k.keys && keys[k.keys] == "" {
		keys = keys[:k.keys] // 2.0.8's way to say that there is no dynamic limit
	}

	named = map[string]any{}
	maps.Copy(named, k.presets)
	for i, name := range k.args {
		bounds, isNumber := numberRanges[name]
		if named[name] = args[i]; !isNumber {
			continue
		}
		number, err := strconv.ParseFloat(args[i], 64)
		if inRange := number >= bounds[0] && number <= bounds[1]; err != nil || !inRange {
			return nil, nil, failf("ERR this script's %s must be a number from %g to %g", name, bounds[0], bounds[1])
		}
		if name == "hours" || name == "period" {
			number = math.Ceil(number)
		}
		named[name] = number
	}
	if k.rest == "" {
		return keys, named, checkSizes(slices.Concat(keys, args), nil)
	}
	rest := args[len(k.args):]
	if len(rest) > maxRest {
		return nil, nil, failf("ERR this script takes at most %d %s", maxRest, k.rest)
	}
	named[k.rest] = rest
	return keys, named, checkSizes(keys, args) // as values, since a visitor chooses their user agent's length
}

// resetLimit deletes the keys that match a pattern. With a stem, only those that
// are the stem and a window's number: others belong to longer identifiers.
func (s Session) resetLimit(keys []string, args map[string]any) step {
	stem, _ := args["stem"].(string)
	return step{alone: func(ctx context.Context) (any, error) {
		names, err := s.matching(ctx, keys[0])
		names = slices.DeleteFunc(names, func(name string) bool {
			window, hasStem := strings.CutPrefix(name, stem)
			_, notNumber := strconv.ParseUint(window, 10, 64)
			return stem != "" && (!hasStem || notNumber != nil)
		})
		for page := range slices.Chunk(names, MaxCommands) {
			if err == nil {
				_, err = s.Space.Run(ctx, s.confine(&Command{Name: "DEL", Keys: AllKeys, Access: Remove}, page).operations)
			}
		}
		return nil, err
	}}
}
