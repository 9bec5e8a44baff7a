package kv

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxListed    = 100_000
	listingTime  = 5 * time.Second
	maxScanCount = 1000
	// Some releases of Redis take time exponential in a pattern's stars.
	maxPatternStars = 8
)

func checkPattern(pattern string) error {
	if strings.Count(pattern, "*") > maxPatternStars {
		return failf("ERR a pattern may have %d stars", maxPatternStars)
	}
	return checkSizes([]string{pattern}, nil)
}

// keys answers KEYS by scanning, so that Redis is never held for long.
func (s Session) keys(args []string) step {
	return step{alone: func(ctx context.Context) (any, error) {
		names, err := s.matching(ctx, args[0])
		return asReply(names), err
	}}
}

// matching fails rather than return part of the list, which would let a caller
// believe that it had invalidated everything.
func (s Session) matching(ctx context.Context, pattern string) ([]string, error) {
	if err := checkPattern(pattern); err != nil {
		return nil, err
	}
	var all []string
	bytes := 0
	err := s.walk(ctx, pattern, func(names []string) error {
		for _, name := range names {
			all, bytes = append(all, name), bytes+len(name)
		}
		if len(all) > maxListed || bytes > MaxReplyBytes {
			return failf("ERR the reply would be too large: more than %d keys or %d bytes match; use SCAN", maxListed, MaxReplyBytes)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// walk visits each page of the names that match a pattern.
func (s Session) walk(ctx context.Context, pattern string, visit func(names []string) error) error {
	deadline := time.Now().Add(listingTime)
	for cursor := "0"; ; {
		next, names, err := s.Space.Scan(ctx, cursor, pattern, maxScanCount)
		if err != nil {
			return err
		}
		if cursor, err = next, visit(names); err != nil || cursor == "0" {
			return err
		}
		if time.Now().After(deadline) {
			return failf("ERR there are too many keys to list in %s; use SCAN", listingTime)
		}
	}
}

// countKeys answers DBSIZE by scanning, as the index also has keys that have expired.
func (s Session) countKeys() step {
	return step{alone: func(ctx context.Context) (any, error) {
		var count int64
		err := s.walk(ctx, "*", func(names []string) error { count += int64(len(names)); return nil })
		return count, err
	}}
}

type scanOptions struct {
	cursor, pattern, kind string
	count                 int
}

// parseScan reads a cursor, and any of the known options after it.
func parseScan(args []string, known ...string) (scanOptions, error) {
	o := scanOptions{cursor: args[0], pattern: "*", count: 100}
	if _, err := strconv.ParseUint(o.cursor, 10, 64); err != nil {
		return o, failf("ERR invalid cursor")
	}
	for option := range slices.Chunk(args[1:], 2) {
		var err error
		switch name := strings.ToUpper(option[0]); {
		case len(option) < 2 || !slices.Contains(known, name):
			err = failf("ERR this scan takes %s, each with a value, and not %.40q", strings.Join(known, ", "), name)
		case name == "MATCH":
			o.pattern, err = option[1], checkPattern(option[1])
		case name == "COUNT":
			if o.count, err = strconv.Atoi(option[1]); err != nil || o.count < 1 {
				err = failf("ERR COUNT must be a whole number above zero")
			}
		default:
			o.kind = option[1]
		}
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

func (s Session) scan(args []string) step {
	o, err := parseScan(args, "MATCH", "COUNT", "TYPE")
	if err != nil {
		return step{err: err}
	}
	return step{alone: func(ctx context.Context) (any, error) {
		next, names, err := s.Space.Scan(ctx, o.cursor, o.pattern, min(o.count, maxScanCount))
		if err == nil && o.kind != "" && len(names) > 0 {
			names, err = s.ofType(ctx, names, o.kind)
		}
		return []any{next, asReply(names)}, err
	}}
}

func (s Session) ofType(ctx context.Context, names []string, kind string) (kept []string, err error) {
	operations := make([]Operation, len(names))
	for i, key := range s.prefixed(names) {
		operations[i] = Operation{Args: []string{"TYPE", key}, Reads: true}
	}
	kinds, err := s.Space.Run(ctx, operations)
	for i := range kinds {
		if found, _ := kinds[i].(string); strings.EqualFold(found, kind) {
			kept = append(kept, names[i])
		}
	}
	return kept, err
}

func asReply(texts []string) []any {
	reply := make([]any, len(texts))
	for i, text := range texts {
		reply[i] = text
	}
	return reply
}
