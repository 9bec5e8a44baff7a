package kv

import (
	"slices"
	"strconv"
	"strings"
)

// Keys says which of a command's arguments are keys.
type Keys string

// The places that keys can have.
const (
	NoKeys              Keys = "none"
	FirstKey            Keys = "first"
	FirstTwoKeys        Keys = "first two"
	AllKeys             Keys = "all"
	KeysAfterFirst      Keys = "all but the first"
	EveryOtherKey       Keys = "every other"
	CountedKeys         Keys = "counted"
	FirstAndCountedKeys Keys = "first, then counted"
	FirstAndStoreKeys   Keys = "first, and after STORE"
	KeyPattern          Keys = "pattern"
	ScriptKeys          Keys = "the script's"
)

// KeyPositions returns the indexes of the keys among a command's arguments, of
// which there must be as many as it needs. A pattern and a script's keys are left out.
func (c *Command) KeyPositions(args []string) ([]int, error) {
	switch c.Keys {
	case FirstKey:
		return []int{0}, nil
	case FirstTwoKeys:
		return []int{0, 1}, nil
	case AllKeys:
		return positions(0, len(args), 1), nil
	case KeysAfterFirst:
		return positions(1, len(args), 1), nil
	case EveryOtherKey:
		return positions(0, len(args), 2), nil
	case CountedKeys:
		return c.countedKeys(args, 0)
	case FirstAndCountedKeys:
		return c.countedKeys(args, 1)
	case FirstAndStoreKeys:
		return c.storeKeys(args)
	default:
		return nil, nil
	}
}

func positions(first, end, stride int) (all []int) {
	for i := first; i < end; i += stride {
		all = append(all, i)
	}
	return all
}

// countedKeys are those before a count, and that many after it.
func (c *Command) countedKeys(args []string, at int) ([]int, error) {
	count, err := strconv.Atoi(args[at])
	if err != nil || count < 1 || count >= len(args)-at {
		return nil, failf("ERR %s needs a number of keys above zero, and then that many keys", c.Name)
	}
	return append(positions(0, at, 1), positions(at+1, at+1+count, 1)...), nil
}

// storeKeys refuses an option that it does not know, which Redis might take for STORE.
func (c *Command) storeKeys(args []string) ([]int, error) {
	keys := []int{0}
	for i := c.args; i < len(args); i++ {
		switch option, hasValue := strings.ToUpper(args[i]), i+1 < len(args); {
		case hasValue && (option == "STORE" || option == "STOREDIST"):
			i++
			keys = append(keys, i)
		case hasValue && option == "COUNT":
			i++
		case !slices.Contains([]string{"WITHCOORD", "WITHDIST", "WITHHASH", "ANY", "ASC", "DESC"}, option):
			return nil, failf("ERR syntax error in %s at %.40q", c.Name, args[i])
		}
	}
	return keys, nil
}

// hasOption reads options as Redis does, which is up to a NUL.
func hasOption(args []string, option string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		word, _, _ := strings.Cut(arg, "\x00")
		return strings.EqualFold(word, option)
	})
}

func checkCopy(args []string) error {
	for _, option := range args[2:] {
		if !strings.EqualFold(option, "REPLACE") {
			return failf("ERR COPY takes REPLACE and not %.40q: each app has one database", option)
		}
	}
	return nil
}

// Replies pass through Lua, whose numbers would round a wider field.
const maxBitFieldWidth = 53

func checkBitFields(args []string) error {
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "i") && !strings.HasPrefix(arg, "u") {
			continue
		}
		digits, _, _ := strings.Cut(arg[1:], "\x00")
		if width, _ := strconv.Atoi(digits); width > maxBitFieldWidth {
			return failf("ERR a bit field may have %d bits; use two fields, or INCRBY for a 64-bit counter", maxBitFieldWidth)
		}
	}
	return nil
}

// checkMemberScan also lowers each COUNT to the most that a page may have.
func checkMemberScan(args []string) error {
	_, err := parseScan(args[1:], "MATCH", "COUNT")
	for i := 2; err == nil && i < len(args); i += 2 {
		if count, _ := strconv.Atoi(args[i+1]); strings.EqualFold(args[i], "COUNT") {
			args[i+1] = strconv.Itoa(min(count, maxScanCount))
		}
	}
	return err
}

func checkSizes(names, values []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > MaxNameBytes }) {
		return failf("ERR a key, a pattern or a member of a set or sorted set may have %d bytes", MaxNameBytes)
	}
	if slices.ContainsFunc(values, func(value string) bool { return len(value) > MaxValueBytes }) {
		return failf("ERR a value may have %d bytes", MaxValueBytes)
	}
	return nil
}
