package kv

import (
	"context"
	"crypto/sha1"
	"fmt"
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
	args []string
	// lua names the function in lua/lib/upstash.lua, unless prepare is set.
	lua     string
	prepare func(s Session, keys []string, args map[string]any) step
}

var (
	fixedLimit       = &standIn{access: Write, keys: 1, args: []string{"limit", "period", "cost"}, lua: "fixed_limit"}
	fixedRemaining   = &standIn{access: Read, keys: 1, args: []string{"limit"}, lua: "fixed_remaining"}
	slidingLimit     = &standIn{access: Write, keys: 2, args: []string{"limit", "now", "period", "cost"}, lua: "sliding_limit"}
	slidingRemaining = &standIn{access: Read, keys: 2, args: []string{"limit", "now", "period"}, lua: "sliding_remaining"}
	bucketLimit      = &standIn{access: Write, keys: 1, args: []string{"limit", "period", "refill", "now", "cost"}, lua: "bucket_limit"}
	bucketRemaining  = &standIn{access: Read, keys: 1, args: []string{"limit"}, lua: "bucket_remaining"}
	cachedLimit      = &standIn{access: Write, keys: 1, args: []string{"period", "cost"}, lua: "cached_limit"}
	cachedUsed       = &standIn{access: Read, keys: 1, lua: "cached_used"}
)

// knownScripts has the scripts of @upstash/ratelimit 2.0.8 to 2.2.3, of its
// analytics, and of @upstash/lock 0.2.
var knownScripts = map[string]*standIn{
	"472e55443b62f60d0991028456c57815a387066d": fixedLimit,
	"b2efc02798c8e9b471a10f9b1d5745db89923ff3": fixedLimit,
	"40515c9dd0a08f8584f5f9b593935f6a87c1c1c3": fixedRemaining,
	"823cb2a5a902d69681244f5e28e5ebb8f2a89edd": fixedRemaining,
	"977fb636fb5ceb7e98a96d1b3a1272ba018efdae": slidingLimit,
	"74740bb3d7792848093cdef586b6b6037c455fd6": slidingLimit,
	"ee3a3265fad822f83acad23f8a1e2f5c0b156b03": slidingRemaining,
	"7ca36169e0fc9caedd81b4eef8e99854c157f9b5": slidingRemaining,
	"b35c5bc0b7fdae7dd0573d4529911cabaf9d1d89": bucketLimit,
	"a9873a8026b509e99a49a0e5a2049756c693c384": bucketLimit,
	"d60be5bd3d83482ae229309f1f7425424f891204": bucketLimit,
	"deb03663e8af5a968deee895dd081be553d2611b": bucketRemaining,
	"40daf4a441df736f5c99f8b77bbe176c909e5de4": bucketRemaining,
	"c26b12703dd137939b9a69a3a9b18e906a2d940f": cachedLimit,
	"1861a700bafe96c833a483af6b1c28a8897cfdb0": cachedLimit,
	"8e8f222ccae68b595ee6e3f3bf2199629a62b91a": cachedUsed,
	"eb82f0e853d2fc9a236fa9bfbe704fda6ac2fc36": cachedUsed,

	"54bd274ddc59fb3be0f42deee2f64322a10e2b50": {access: Remove, keys: 1, prepare: Session.resetLimit},
	"2456e0596b0cba036df5871178532f4b28305d5c": {access: Remove, keys: 1, args: []string{"stem"}, prepare: Session.resetLimit},

	"9489a4bb59e12600757093ecde9e46dcfe14f046": {access: Read, keys: 1, args: []string{"field"}, prepare: Session.countByField},
	"889f06ad27a40aed3d1ed1fea1d75a2fc556c335": {access: Read, keys: 1, args: []string{"now", "period", "hours"}, prepare: Session.countByEvent},
	"bce9567d6a2ce82ccf2767b3bd2b374f8ec904ef": {access: Read, keys: 1, args: []string{"now", "period", "hours", "top"}, prepare: Session.topEvents},

	"59bc3e108ef7f99b02996a98489960c0edcc9945": {access: Remove, keys: 1, args: []string{"token"}, lua: "lock_release"},
	"459cfa2e6c93bad7aa427b850f346bf836b2002d": {access: Remove, keys: 1, args: []string{"token", "seconds"}, lua: "lock_extend"},
}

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
	return refuse("ERR the script %s is not one that duepost knows, and it runs no other Lua", hash)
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
	case known == nil && command == "EVALSHA":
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
	if known.prepare != nil {
		return known.prepare(s, keys, named)
	}
	operation := Operation{Script: known.lua, Keys: s.prefixed(keys), Named: named, Reads: known.access == Read}
	if !operation.Reads {
		operation.Writes = operation.Keys[:1]
	}
	return step{operations: []Operation{operation}, adds: known.access == Write}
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
	return keys, named, checkSizes(slices.Concat(keys, args), nil)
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
